//! A config with its edits, as a file that kube-scheduler accepts.

use itertools::Itertools;
use serde_json::Value;

use super::{
    Body, Config, ConfigError, Edit, Provenance,
    document::{Document, MULTI_POINT, ProfileSpec},
    merge::Catalog,
    policy,
};
use crate::{
    framework::{Point, Registry},
    release::Release,
    words,
};

/// A KubeSchedulerConfiguration.
#[derive(Clone, Debug)]
pub struct Export {
    /// With its origin and the notices as comments.
    pub yaml: String,
    pub json: Value,
    /// What was left out or converted, or would keep a stock scheduler from starting.
    pub notices: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Defaults {
    Implied,
    SpelledOut,
}

impl Config {
    /// The config as it was written, with the edits. `with_extras` keeps the plugins that whynode has
    /// and a stock scheduler does not.
    pub fn export(
        &self,
        registry: &Registry,
        release: &Release,
        edits: &[Edit],
        with_extras: bool,
    ) -> Result<Export, ConfigError> {
        self.write(Catalog { registry, release }, edits, with_extras, Defaults::Implied)
    }

    /// Like [`Config::export`], with the default plugins and args written out.
    pub fn export_in_full(
        &self,
        registry: &Registry,
        release: &Release,
        edits: &[Edit],
        with_extras: bool,
    ) -> Result<Export, ConfigError> {
        self.write(Catalog { registry, release }, edits, with_extras, Defaults::SpelledOut)
    }

    fn write(
        &self,
        catalog: Catalog<'_>,
        edits: &[Edit],
        with_extras: bool,
        defaults: Defaults,
    ) -> Result<Export, ConfigError> {
        let catalog = Catalog { registry: &self.registry(catalog.registry), ..catalog };
        let (tuned, _) = self.resolve(catalog, edits)?;
        let (mut document, mut notices) = (tuned.document, Vec::new());
        notices.extend(tuned.mirrored.iter().map(|plugin| {
            format!("Left out: the reversal of {plugin}, for which kube-scheduler has no setting.")
        }));
        if let Body::Legacy(legacy) = &self.body {
            notices
                .extend(document.profiles.iter_mut().flat_map(|it| policy::modernize(it, catalog)));
            let dropped = "Left out: alwaysCheckAllPredicates, which has no equivalent.";
            notices.extend(legacy.runs_all_filters.then(|| dropped.to_owned()));
        }
        notices.extend(settle_extras(&mut document, catalog, with_extras));
        for profile in &mut document.profiles {
            if defaults == Defaults::SpelledOut {
                spell_out(profile, catalog);
            }
            profile.drop_empty_sets();
        }

        let mut comments = vec![self.origin(catalog.release)];
        comments.extend((!edits.is_empty()).then(|| format!("Edited: {}", edits.iter().join(" "))));
        comments.extend(self.notices.iter().chain(&notices).cloned());
        let header = comments.iter().map(|line| format!("# {}\n", words::printable(line))).join("");
        let json = serde_json::json!(document);
        let body =
            serde_saphyr::to_string(&json).map_err(|it| self.invalid(vec![it.to_string()]))?;
        Ok(Export { yaml: header + &body, json, notices })
    }

    fn origin(&self, release: &Release) -> String {
        let (place, version) = (&self.place, release.modelled());
        match self.provenance {
            Provenance::Read => format!("Read from {place}, for Kubernetes {version}."),
            guess => format!(
                "Only {guess}, not read from the cluster: {place}, for Kubernetes {version}."
            ),
        }
    }
}

/// The plugins that run anywhere in a profile.
fn running(profile: &ProfileSpec, catalog: Catalog<'_>) -> Vec<String> {
    let entries = Point::CONFIGURABLE.into_iter().flat_map(|point| catalog.at(profile, point));
    entries.map(|entry| entry.name).unique().collect()
}

fn spell_out(profile: &mut ProfileSpec, catalog: Catalog<'_>) {
    profile.set_mut(MULTI_POINT).enabled = catalog.multi_point(profile);
    for plugin in running(profile, catalog).iter().filter_map(|name| catalog.find(name)) {
        let args = catalog.instance(profile, plugin).map(|it| it.args.clone()).unwrap_or_default();
        for (field, value) in args.0.into_iter().filter(|(_, value)| !value.is_null()) {
            profile.set_arg(&plugin.name, &field, value);
        }
    }
}

/// Warns of the plugins that a stock scheduler lacks, and unless they are wanted takes them out.
fn settle_extras(document: &mut Document, catalog: Catalog<'_>, keep: bool) -> Option<String> {
    let is_extra = |name: &String| catalog.find(name).is_some_and(|plugin| !plugin.is_stock);
    let all = document.profiles.iter().flat_map(|profile| running(profile, catalog));
    let extras = all.filter(is_extra).unique().collect_vec();
    if !keep {
        for profile in &mut document.profiles {
            profile.sets_mut().for_each(|set| set.enabled.retain(|entry| !is_extra(&entry.name)));
            profile.plugin_config.retain(|config| !is_extra(&config.name));
        }
    }
    let names = words::list(&extras, usize::MAX);
    (!extras.is_empty()).then(|| match keep {
        true => format!("A stock kube-scheduler refuses to start with {names}."),
        false => format!("Left out: {names}, for which a stock kube-scheduler has no equivalent."),
    })
}
