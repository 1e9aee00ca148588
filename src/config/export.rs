//! A config with its edits, as a file that kube-scheduler accepts.

use itertools::Itertools;

use super::{Config, ConfigError, Edit, Provenance, document::Document, merge::Catalog};
use crate::{
    framework::{Point, Registry},
    model::words,
    release::Release,
};

/// A KubeSchedulerConfiguration.
#[derive(Clone, Debug)]
pub struct Export {
    /// With its origin and the notices as comments.
    pub yaml: String,
    /// What was left out, or would keep a stock scheduler from starting.
    pub notices: Vec<String>,
}

impl Config {
    /// `with_extras` keeps the plugins that whynode has and a stock scheduler does not.
    pub fn export(
        &self,
        registry: &Registry,
        release: &Release,
        edits: &[Edit],
        with_extras: bool,
    ) -> Result<Export, ConfigError> {
        let catalog = Catalog { registry, release };
        let (tuned, _) = self.resolve(catalog, edits)?;
        let (mut document, mut notices) = (tuned.document, Vec::new());
        notices.extend(tuned.mirrored.iter().map(|plugin| {
            format!("Left out: the reversal of {plugin}, for which kube-scheduler has no setting.")
        }));
        notices.extend(settle_extras(&mut document, catalog, with_extras));
        document.profiles.iter_mut().for_each(|profile| profile.drop_empty_sets());

        let mut comments = vec![self.origin(release)];
        comments.extend((!edits.is_empty()).then(|| format!("Edited: {}", edits.iter().join(" "))));
        comments.extend(self.notices.iter().chain(&notices).cloned());
        let header = comments.iter().map(|line| format!("# {}\n", words::printable(line))).join("");
        let body =
            serde_saphyr::to_string(&document).map_err(|it| self.invalid(vec![it.to_string()]))?;
        Ok(Export { yaml: header + &body, notices })
    }

    fn origin(&self, release: &Release) -> String {
        let (place, version) = (&self.place, release.modelled());
        match self.provenance {
            Provenance::Read => format!("Read from {place}, for Kubernetes {version}."),
            guess => format!(
                "Based on {place}, for Kubernetes {version}. This was only {guess}: the cluster's own config was not read."
            ),
        }
    }
}

/// Warns of the plugins that a stock scheduler lacks, and unless they are wanted takes them out.
fn settle_extras(document: &mut Document, catalog: Catalog<'_>, keep: bool) -> Option<String> {
    let running = document.profiles.iter().cartesian_product(Point::CONFIGURABLE);
    let extras = running
        .flat_map(|(profile, point)| catalog.at(profile, point))
        .map(|entry| entry.name)
        .filter(|name| catalog.find(name).is_some_and(|plugin| !plugin.is_stock))
        .unique()
        .collect_vec();
    if !keep {
        for profile in &mut document.profiles {
            extras.iter().for_each(|plugin| profile.unlist(plugin));
            profile.plugin_config.retain(|config| !extras.contains(&config.name));
        }
    }
    let names = words::list(&extras, usize::MAX);
    (!extras.is_empty()).then(|| match keep {
        true => format!("A stock kube-scheduler refuses to start with {names}."),
        false => format!("Left out: {names}, which a stock kube-scheduler does not have."),
    })
}
