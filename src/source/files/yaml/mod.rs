//! YAML, turned into JSON as kubectl does, so that the model is decoded from one format.

mod block;
mod items;
mod parser;
mod scalar;
#[cfg(test)]
mod tests;

pub use self::{
    block::to_json,
    items::{Items, Opening},
    parser::{Json, parse, problem},
};
