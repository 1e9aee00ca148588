//! Reaches the API server as kubectl does: the same files, flags, variables and checks.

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
