//! kuberc's `credentialPluginPolicy`: which login plugins may run.

use std::{
    env,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::{
    error::{FileProblem, PluginFailure},
    kubeconfig::{decode, is_bare_name, is_set, read_documents},
    options::ClusterOptions,
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Preference {
    credential_plugin_policy: Policy,
    credential_plugin_allowlist: Option<Vec<Allowed>>,
}

#[derive(Default, Deserialize)]
enum Policy {
    #[default]
    #[serde(alias = "")]
    AllowAll,
    DenyAll,
    Allowlist,
}

#[derive(Deserialize)]
struct Allowed {
    /// kubectl 1.35 calls it `name`.
    #[serde(alias = "name")]
    command: PathBuf,
}

/// Passes if `program`, a result of [`look_up`], may run. A kuberc that cannot be read allows nothing.
pub fn permit(program: &Path, options: &ClusterOptions) -> Result<(), PluginFailure> {
    let Some(path) = file(options) else { return Ok(()) };
    match allows(&path, program) {
        Ok(true) => Ok(()),
        Ok(false) => Err(PluginFailure::Denied(path)),
        Err(problem) => Err(PluginFailure::Kuberc { path, problem }),
    }
}

fn file(ClusterOptions { kuberc, environment, .. }: &ClusterOptions) -> Option<PathBuf> {
    let is_off =
        environment.text("KUBECTL_KUBERC").is_some_and(|it| it.eq_ignore_ascii_case("false"));
    match environment.raw("KUBERC") {
        _ if is_off => None,
        _ if is_set(kuberc) => Some(kuberc.clone()),
        Some(named) => (named != "off").then(|| named.into()),
        None => Some(environment.kube_folder.as_ref()?.join("kuberc"))
            .filter(|path| path.try_exists().unwrap_or(true)),
    }
}

fn allows(path: &Path, program: &Path) -> Result<bool, FileProblem> {
    // A file may hold a document for each version of kubectl. Each that has a policy is obeyed.
    read_documents(path)?.into_iter().try_fold(true, |is_allowed, document| {
        let preference: Preference = decode(document)?;
        match (preference.credential_plugin_policy, preference.credential_plugin_allowlist) {
            (Policy::AllowAll, None) => Ok(is_allowed),
            (Policy::DenyAll, None) => Ok(false),
            (Policy::Allowlist, Some(list)) => Ok(is_allowed
                && list.iter().any(|it| look_up(&it.command).is_some_and(|it| it == program))),
            _ => Err(FileProblem::Value { field: "credentialPluginAllowlist".to_owned() }),
        }
    })
}

/// The program that a command stands for, by whynode's own `PATH` and not by one that the kubeconfig sets.
pub fn look_up(command: &Path) -> Option<PathBuf> {
    if !is_bare_name(command) {
        return Some(command.to_owned());
    }
    let endings = env::var("PATHEXT").ok().filter(|_| cfg!(windows)).unwrap_or_default();
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).filter(|folder| folder.is_absolute()).find_map(|folder| {
        let with_ending = |ending| {
            let mut path = folder.join(command);
            path.as_mut_os_string().push(ending);
            path
        };
        endings.split(';').chain([""]).map(with_ending).find(|path| is_program(path))
    })
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| {
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&file) & 0o111 == 0 {
            return false;
        }
        file.is_file()
    })
}
