//! `'%s'.format([...])`, and the named formats that validate a string.

use cel::{
    DeclarationError, Env,
    common::{
        types::{CelBool, CelInt, CelList, CelOptional, CelString, Type},
        value::{StaticVal, Val},
    },
};

use super::declare::{Outcome, functions, invalid};
use crate::{cel::values::opaque, model::labels};

pub const NAMES: [&str; 13] = [
    "dns1123Label",
    "dns1123Subdomain",
    "dns1035Label",
    "dns1123LabelPrefix",
    "dns1123SubdomainPrefix",
    "dns1035LabelPrefix",
    "qualifiedName",
    "labelValue",
    "uuid",
    "uri",
    "byte",
    "date",
    "datetime",
];

#[derive(Clone, Debug, PartialEq)]
struct Format(String);
opaque!(Format, "kubernetes.NamedFormat");

/// Stands for upstream's list of messages, so a selector that reads them is not evaluated.
#[derive(Clone, Debug, PartialEq)]
pub struct Complaints;
opaque!(Complaints, "validation messages");

pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    functions! { env:
        add_member_overload "@format" (pattern: CelString, values: CelList) -> CelString<'static> = fill(pattern, values)?;
        add_overload "format.named" (name: CelString) -> CelOptional<'static> =
            NAMES.contains(&name.inner()).then(|| Box::new(Format(name.inner().to_owned())) as Box<dyn Val>);
        add_member_overload "validate" (format: Format, text: CelString) -> CelOptional<'static> =
            (!is_valid(&format.0, text)?).then(|| Box::new(Complaints) as Box<dyn Val>);
    }
    Ok(())
}

/// Only the clauses whose output is the same in every version of the strings library.
fn fill(pattern: &str, values: &CelList<'_>) -> Outcome<String> {
    let (mut out, mut chars, mut values) = (String::new(), pattern.chars(), values.inner().iter());
    while let Some(char) = chars.next() {
        let clause = if char == '%' { chars.next() } else { Some('%') };
        if clause == Some('%') {
            out.push(char);
            continue;
        }
        let value = values.next().ok_or_else(|| invalid("format", pattern))?;
        let number = value.downcast_ref::<CelInt>().map(|it| *it.inner());
        let text = match (clause, number) {
            (Some('s' | 'd'), Some(number)) => Some(number.to_string()),
            (Some('x'), Some(number @ 0..)) => Some(format!("{number:x}")),
            (Some('s'), None) => {
                let truth = value.downcast_ref::<CelBool>().map(|it| it.inner().to_string());
                truth.or_else(|| Some(value.downcast_ref::<CelString>()?.inner().to_owned()))
            }
            _ => None,
        };
        out += &text.ok_or_else(|| invalid("format", pattern))?;
    }
    Ok(out)
}

fn is_valid(format: &str, text: &str) -> Outcome<bool> {
    if let Some(whole) = format.strip_suffix("Prefix") {
        // A final dash is allowed: upstream replaces it, and the character before it.
        let head = text.strip_suffix('-').and_then(|it| it.get(..it.len().checked_sub(1)?));
        return is_valid(whole, &head.map_or(text.to_owned(), |head| format!("{head}a")));
    }
    let is_part = |part: &str| {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        !part.is_empty() && part.trim_matches('-') == part && part.chars().all(is_allowed)
    };
    let is_label = text.len() <= 63 && is_part(text);
    Ok(match format {
        "dns1123Label" => is_label,
        "dns1035Label" => is_label && text.starts_with(|c: char| c.is_ascii_lowercase()),
        "dns1123Subdomain" => text.len() <= 253 && text.split('.').all(is_part),
        "qualifiedName" => labels::is_qualified_name(text),
        "labelValue" => labels::is_value(text),
        _ => return Err(invalid("validate", format)),
    })
}
