//! The Kubernetes CEL library, as device selectors have it.
//!
//! It lacks times and durations; `format` clauses other than `%s`, `%d` and `%x`; the formats
//! `uri`, `uuid`, `byte`, `date` and `datetime`, and any format's messages; URLs with escapes; and
//! regular expressions on text that is not ASCII. Those give "cannot tell".

mod declare;
mod formats;
mod lists;
mod network;

use std::sync::{Arc, LazyLock};

use cel::{
    DeclarationError, Env, ExecutionError, IdedExpr, OverloadError,
    common::{
        ast::{CallExpr, Expr, LiteralValue, operators},
        types::{CelBool, CelDouble, CelInt, CelList, CelString, DYN_TYPE},
        value::{CowVal, Val},
    },
};
use regex::bytes::{Regex, RegexBuilder};

use self::{
    declare::{Outcome, functions, invalid},
    formats::Complaints,
};
use super::{
    Fault, macros, meter,
    values::{Amount, Semver},
};
use crate::model::Quantity;

/// Of Kubernetes' functions, this leaves out those on times and durations.
const FUNCTIONS: &str = "size contains startsWith endsWith matches find findAll charAt join lowerAscii \
    upperAscii trim replace split substring strings.quote indexOf lastIndexOf \
    int uint double string bool bytes dyn type \
    optional.of optional.none optional.ofNonZeroValue value hasValue or orValue \
    sets.contains sets.equivalent sets.intersects isSorted sum min max includes __entries __merged \
    slice flatten distinct reverse sort lists.range \
    quantity isQuantity sign add sub isInteger asInteger asApproximateFloat \
    compareTo isGreaterThan isLessThan semver isSemver major minor patch \
    ip isIP ip.isCanonical family isUnspecified isLoopback isLinkLocalUnicast isLinkLocalMulticast \
    isGlobalUnicast cidr isCIDR containsIP containsCIDR masked prefixLength \
    url isURL getScheme getHost getHostname getPort getEscapedPath getQuery format.named validate";
const NAMESPACES: [&str; 6] = ["optional", "sets", "strings", "lists", "format", "ip"];

pub const REGEX_FUNCTIONS: [&str; 3] = [MATCHES, "find", "findAll"];
pub const NO_OVERLOAD: &str = "no such overload";
const MATCHES: &str = "@matches";
const EQUALS: &str = "@equals";
const LARGEST_REGEX: usize = 64 * 1024;

pub fn environment() -> Result<&'static Arc<Env>, Fault> {
    static ENVIRONMENT: LazyLock<Result<Arc<Env>, Fault>> = LazyLock::new(|| {
        declare().map(Arc::new).map_err(|error| Fault::unknown(error.to_string()))
    });
    ENVIRONMENT.as_ref().map_err(Fault::clone)
}

/// kube-scheduler's error for a call that matches no overload, unless it would match there.
pub fn mismatch(call: &OverloadError) -> Option<String> {
    let (function, types) = (call.function(), call.argument_types());
    let is_on_version = types.first().is_some_and(|it| it == Semver::cel_type().name());
    match function {
        _ if types.iter().any(|it| it == Complaints::cel_type().name()) => None,
        "compareTo" | "isGreaterThan" | "isLessThan" => {
            Some(format!("{NO_OVERLOAD}: {function}({})", types.join(", ")))
        }
        _ if is_on_version && function.starts_with('_') => {
            Some(format!("{NO_OVERLOAD}: {function}"))
        }
        _ => Some(NO_OVERLOAD.to_owned()),
    }
}

/// Refuses a function that is missing here, and redirects those that Kubernetes does differently.
pub fn adapt(call: &mut CallExpr) -> Result<(), Fault> {
    if let Some(Expr::Ident(namespace)) = call.target.as_ref().map(|target| &target.expr)
        && NAMESPACES.contains(&namespace.as_str())
        && let name = format!("{namespace}.{}", call.func_name)
    {
        if namespace == "format" && formats::NAMES.contains(&call.func_name.as_str()) {
            let name = Expr::Literal(LiteralValue::String(call.func_name.clone().into()));
            let args = vec![IdedExpr { id: 0, expr: name }];
            let named =
                Expr::Call(CallExpr { func_name: "format.named".into(), target: None, args });
            call.target = Some(Box::new(IdedExpr { id: 0, expr: named }));
            call.func_name = "value".into();
        } else if is_known(&name) {
            (call.func_name, call.target) = (name, None);
        }
    }
    let name = call.func_name.as_str();
    let is_operator = name.starts_with(['@', '!', '-'])
        || name.starts_with('_') && name.contains(|c: char| c.is_ascii_punctuation() && c != '_');
    if name == operators::EQUALS {
        call.func_name = EQUALS.into();
    } else if name == "format" {
        call.func_name = "@format".into();
    } else if name == "matches" {
        call.args.splice(..0, call.target.take().map(|target| *target));
        call.func_name = MATCHES.into();
    } else if !is_operator && !is_known(name) {
        return Err(Fault::unknown(format!("it calls {name}(), which whynode does not have")));
    }
    Ok(())
}

fn is_known(function: &str) -> bool {
    FUNCTIONS.split_whitespace().any(|known| known == function)
}

fn declare() -> Result<Env, DeclarationError> {
    let mut env = Env::stdlib();
    env.add_extension(formats::declare)?;
    env.add_extension(cel::extensions::strings)?;
    env.add_extension(cel::extensions::lists)?;
    macros::all().try_for_each(|it| env.add_macro(it))?;
    env.add_overload(meter::TOLL, meter::TOLL, [DYN_TYPE; 3].into(), meter::toll)?;
    env.add_overload(EQUALS, EQUALS, [DYN_TYPE; 2].into(), equals)?;
    env.add_extension(quantities)?;
    env.add_extension(versions)?;
    env.add_extension(lists::declare)?;
    env.add_extension(network::declare)?;
    env.add_extension(patterns)?;
    Ok(env)
}

/// A version or a quantity on the left refuses to be compared with anything else.
fn equals<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Outcome<CowVal<'b, 'v>> {
    let mismatch = || ExecutionError::no_such_overload(operators::EQUALS, Vec::new());
    let [left, right] = <[_; 2]>::try_from(args).map_err(|_| mismatch())?;
    if [&left, &right].iter().any(|it| it.get_type() == Complaints::cel_type()) {
        return Err(invalid("==", Complaints::cel_type().name()));
    }
    let is_strict = [Amount::cel_type(), Semver::cel_type()].contains(&left.get_type());
    if is_strict && left.get_type() != right.get_type() {
        return Err(mismatch());
    }
    Ok(CowVal::owned(CelBool::from(left == right)))
}

fn quantities(env: &mut Env) -> Result<(), DeclarationError> {
    functions! { env:
        add_overload "quantity" (text: CelString) -> Amount = Amount(quantity(text).ok_or_else(|| invalid("quantity", text))?);
        add_overload "isQuantity" (text: CelString) -> CelBool = quantity(text).is_some();
        add_overload "sign" (it: Amount) -> CelInt = it.0.nanos().signum() as i64;
        add_member_overload "compareTo" (a: Amount, b: Amount) -> CelInt = a.0.cmp(&b.0) as i64;
        add_member_overload "isGreaterThan" (a: Amount, b: Amount) -> CelBool = (a.0 > b.0);
        add_member_overload "isLessThan" (a: Amount, b: Amount) -> CelBool = (a.0 < b.0);
        add_member_overload "add" (a: Amount, b: Amount) -> Amount = Amount(a.0 + b.0);
        add_member_overload "sub" (a: Amount, b: Amount) -> Amount = Amount(a.0 - b.0);
        add_member_overload "add" (a: Amount, b: CelInt) -> Amount = Amount(a.0 + Quantity::from_units(*b.inner()));
        add_member_overload "sub" (a: Amount, b: CelInt) -> Amount = Amount(a.0 - Quantity::from_units(*b.inner()));
        add_member_overload "isInteger" (it: Amount) -> CelBool = whole(it).is_some();
        add_member_overload "asInteger" (it: Amount) -> CelInt = whole(it).ok_or_else(|| invalid("asInteger", &it.0.to_string()))?;
        add_member_overload "asApproximateFloat" (it: Amount) -> CelDouble = it.0.nanos() as f64 / 1e9;
    }
    Ok(())
}

fn quantity(text: &str) -> Option<Quantity> {
    text.parse().ok().filter(|_| text == text.trim())
}

fn whole(amount: &Amount) -> Option<i64> {
    Some(amount.0.units()).filter(|&units| Quantity::from_units(units) == amount.0)
}

fn versions(env: &mut Env) -> Result<(), DeclarationError> {
    functions! { env:
        add_overload "semver" (text: CelString) -> Semver = version(text, false)?;
        add_overload "semver" (text: CelString, lax: CelBool) -> Semver = version(text, *lax.inner())?;
        add_overload "isSemver" (text: CelString) -> CelBool = version(text, false).is_ok();
        add_overload "isSemver" (text: CelString, lax: CelBool) -> CelBool = version(text, *lax.inner()).is_ok();
        add_member_overload "compareTo" (a: Semver, b: Semver) -> CelInt = a.0.cmp(&b.0) as i64;
        add_member_overload "isGreaterThan" (a: Semver, b: Semver) -> CelBool = (a.0 > b.0);
        add_member_overload "isLessThan" (a: Semver, b: Semver) -> CelBool = (a.0 < b.0);
        add_member_overload "major" (it: Semver) -> CelInt = it.0.major as i64;
        add_member_overload "minor" (it: Semver) -> CelInt = it.0.minor as i64;
        add_member_overload "patch" (it: Semver) -> CelInt = it.0.patch as i64;
    }
    Ok(())
}

/// A `lax` version may have a leading `v`, leading zeros, and no minor or patch.
fn version(text: &str, lax: bool) -> Outcome<Semver> {
    let normalized = || {
        let parts = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(|part| {
            let rest = part.trim_start_matches('0');
            let keeps_a_zero =
                rest.len() < part.len() && !rest.starts_with(|c: char| c.is_ascii_digit());
            &part[part.len() - rest.len() - usize::from(keeps_a_zero)..]
        });
        Semver::parse(&itertools::join(parts.chain(["0", "0"]).take(3), "."))
    };
    if lax { normalized() } else { Semver::parse(text) }.ok_or_else(|| invalid("semver", text))
}

fn patterns(env: &mut Env) -> Result<(), DeclarationError> {
    functions! { env:
        add_overload "@matches" (text: CelString, pattern: CelString) -> CelBool = regex(text, pattern)?.is_match(text.as_bytes());
        add_member_overload "find" (text: CelString, pattern: CelString) -> CelString<'static> =
            regex(text, pattern)?.find(text.as_bytes()).map_or("", |it| &text[it.range()]).to_owned();
        add_member_overload "findAll" (text: CelString, pattern: CelString) -> CelList<'static> = find_all(text, pattern, -1)?;
        add_member_overload "findAll" (text: CelString, pattern: CelString, most: CelInt) -> CelList<'static> =
            find_all(text, pattern, *most.inner())?;
    }
    Ok(())
}

/// On ASCII, and with ASCII classes, this engine agrees with Go's.
fn regex(text: &str, pattern: &str) -> Outcome<Regex> {
    if !text.is_ascii() {
        return Err(invalid("matches", text));
    }
    let built = RegexBuilder::new(pattern)
        .unicode(false)
        .nest_limit(super::DEEPEST_NESTING.into())
        .size_limit(LARGEST_REGEX)
        .build();
    built.map_err(|_| invalid("matches", pattern))
}

fn find_all(text: &str, pattern: &str, most: i64) -> Outcome<Vec<Box<dyn Val>>> {
    let regex = regex(text, pattern)?;
    let found = regex.find_iter(text.as_bytes()).take(most.try_into().unwrap_or(usize::MAX));
    Ok(found.map(|it| Box::new(CelString::from(text[it.range()].to_owned())) as _).collect())
}
