//! All that whynode needs to know about a kind, apart from its fields.

use super::TextClass;

/// Which servers serve a kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Served {
    Always,
    /// Older releases lack it. Its absence is a gap: whatever needs it cannot tell.
    ByNewerReleases,
    /// A custom resource, or an API that is off by default. Where it is absent it is empty.
    IfInstalled,
}

/// Loading, watching, snapshots, redaction, targets, the dump command and the ClusterRole follow
/// from this. `object.rs` has one for each kind.
#[derive(Clone, Copy)]
pub struct Row {
    pub name: &'static str,
    /// Each `apiVersion` that the kind's type can decode, in the order to try them.
    pub api_versions: &'static [&'static str],
    pub resource: &'static str,
    pub is_namespaced: bool,
    pub short_names: &'static [&'static str],
    pub served: Served,
    pub field_selector: Option<&'static str>,
    /// The namespace and the name of the one object that is read.
    pub only: Option<(&'static str, &'static str)>,
    pub is_in_any_namespace: bool,
    pub annotations: &'static [(&'static str, TextClass)],
    pub public_words: &'static [&'static str],
    pub is_target: bool,
    pub is_essential: bool,
    pub is_dumped: bool,
    pub is_shared: bool,
    pub survives_redaction: bool,
}

impl Row {
    pub const fn cluster(
        name: &'static str,
        api_versions: &'static [&'static str],
        resource: &'static str,
    ) -> Self {
        Self {
            name,
            api_versions,
            resource,
            is_namespaced: false,
            short_names: &[],
            served: Served::Always,
            field_selector: None,
            only: None,
            is_in_any_namespace: false,
            annotations: &[],
            public_words: &[],
            is_target: false,
            is_essential: true,
            is_dumped: true,
            is_shared: false,
            survives_redaction: true,
        }
    }

    pub const fn namespaced(
        name: &'static str,
        api_versions: &'static [&'static str],
        resource: &'static str,
    ) -> Self {
        Self { is_namespaced: true, ..Self::cluster(name, api_versions, resource) }
    }

    /// kubectl's abbreviations.
    pub const fn short(self, short_names: &'static [&'static str]) -> Self {
        Self { short_names, ..self }
    }

    /// It can be named on the command line, to stand for its pods.
    pub const fn target(self) -> Self {
        Self { is_target: true, ..self }
    }

    /// See [`Served::ByNewerReleases`].
    pub const fn recent(self) -> Self {
        Self { served: Served::ByNewerReleases, ..self }
    }

    /// See [`Served::IfInstalled`]. It is found by discovery, also when it is installed later.
    pub const fn optional(self) -> Self {
        Self { served: Served::IfInstalled, ..self.inessential() }
    }

    /// If listing it fails, that is a gap and a caveat, and the other answers are still given.
    pub const fn inessential(self) -> Self {
        Self { is_essential: false, ..self }
    }

    /// Objects that this field selector does not match stay on the server.
    pub const fn selected(self, fields: &'static str) -> Self {
        Self { field_selector: Some(fields), ..self }
    }

    /// No other object of the kind is asked for or kept, whatever the source.
    pub const fn only(self, namespace: &'static str, name: &'static str) -> Self {
        Self { only: Some((namespace, name)), ..self }
    }

    /// The one object's namespace is only the usual one. It is looked for in all, where that is allowed.
    pub const fn in_any_namespace(self) -> Self {
        Self { is_in_any_namespace: true, ..self }
    }

    /// Objects in one namespace bear on the pods of others, so one namespace's never suffice.
    pub const fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }

    /// The documented dump commands leave it out.
    pub const fn undumped(self) -> Self {
        Self { is_dumped: false, ..self }
    }

    /// A redacted snapshot leaves it out.
    pub const fn dropped_by_redaction(self) -> Self {
        Self { survives_redaction: false, ..self }
    }

    /// Annotations that are read because of this kind, on any object, and what their values hold.
    pub const fn annotations(self, annotations: &'static [(&'static str, TextClass)]) -> Self {
        Self { annotations, ..self }
    }

    /// Keys and values that its controller knows by name, which redaction therefore keeps. One that
    /// ends in `/` stands for every key with that prefix.
    pub const fn public(self, public_words: &'static [&'static str]) -> Self {
        Self { public_words, ..self }
    }
}
