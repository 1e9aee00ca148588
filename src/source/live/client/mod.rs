//! Reaches the API server as kubectl does: the same files, flags, variables and checks.
//!
//! No credentials go over plain http, which an address without a scheme is. kubectl's flags for
//! logging, caching, version matching and warnings are accepted and have no effect. A login plugin
//! runs once before the UI starts, when it may prompt. It runs again, without input and under the
//! timeout, when the credential expires or is rejected, or the context changes.

mod environment;
mod error;
mod exec;
mod kubeconfig;
mod kuberc;
mod login;
mod oidc;
mod options;
mod proxy;
mod save_tokens;
mod target;
mod tls;
mod transport;
mod url;

pub use self::{
    environment::Environment, error::KubeconfigError, options::ClusterOptions,
    url::without_userinfo,
};
pub(super) use self::{
    error::{LoginError, root_cause},
    exec::Attendance,
    login::{Client, Credentials},
    target::Target,
    transport::{Body, read_body},
};
