//! The file of `--instance-types`.

use serde_json::Value;

use super::{
    error::{FileError, Place, Problem},
    yaml,
};
use crate::model::catalogue::{Catalogue, CatalogueFile};

pub fn parse(place: &Place, text: &str) -> Result<Catalogue, FileError> {
    let parsed: Result<Value, _> = match text.trim_start().starts_with('{') {
        true => serde_json::from_str(text)
            .map_err(|it| Problem::Syntax { format: "JSON", cause: it.to_string() }),
        false => serde_saphyr::from_str(text).map_err(|it| yaml::problem(&it)),
    };
    let value = parsed.map_err(|problem| place.error(problem))?;
    let invalid = |cause: String| {
        place.error(Problem::Invalid { object: "list of instance types".into(), cause })
    };
    let file: CatalogueFile =
        serde_path_to_error::deserialize(value).map_err(|it| invalid(it.to_string()))?;
    Catalogue::try_from(file).map_err(|it| invalid(it.to_string()))
}
