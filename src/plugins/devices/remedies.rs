//! A selector that compares with a value that the node's devices spell a little differently.

use std::sync::Arc;

use super::{fitting::Miss, tally::Tally};
use crate::{
    framework::{Action, Remedy},
    model::{
        device::{DeviceRequest, ResourceClaim},
        edit,
    },
    words,
};

/// `'a100'` for a device whose model is `A100`, or `NVIDIA A100-SXM4-40GB`.
pub fn respell_selector(claim: &ResourceClaim, tally: &Tally<'_, '_>) -> Option<Remedy> {
    let choice = tally.choice;
    let (old, written, meant) = tally.entries.iter().find_map(|entry| {
        let Some(Miss::Selector(index)) = entry.miss else { return None };
        let old =
            &choice.spec.selectors.get(index.checked_sub(choice.class_selectors)?)?.cel.expression;
        let values = entry.offer.device.attributes.iter().filter_map(|(_, it)| it.string.as_ref());
        let values = values.filter(|value| !value.contains(['\'', '"', '\\']));
        compared_strings(old).find_map(|written| {
            let is_word_of = |value: &str| {
                value.split([' ', '-', '_']).any(|word| word.eq_ignore_ascii_case(written))
            };
            let mut near = values.clone().filter(|value| value.as_str() != written);
            let meant =
                near.find(|value| words::is_misspelling(written, value) || is_word_of(value))?;
            Some((old, written, meant))
        })
    })?;
    let new = ['\'', '"'].iter().fold(old.to_string(), |text, quote| {
        text.replace(&format!("{quote}{written}{quote}"), &format!("{quote}{meant}{quote}"))
    });
    let mut claim = claim.clone();
    edit(&mut claim.spec.devices, |devices| {
        devices.requests.iter_mut().for_each(|request| rewrite(request, old, &new));
    });
    let summary =
        format!("Let claim {} select {meant:?} in place of {written:?}", claim.metadata.name);
    let remedy = Remedy::new(summary, Action::ReplaceDeviceClaim(Arc::new(claim)));
    Some(match words::is_misspelling(written, meant) {
        true => remedy,
        false => remedy.with_risk("Check that it is the device that was meant."),
    })
}

/// The string literals that follow `==`.
fn compared_strings(expression: &str) -> impl Iterator<Item = &str> {
    expression.split("==").skip(1).filter_map(|rest| {
        let literal = rest.trim_start().strip_prefix(['\'', '"'])?;
        literal.split(['\'', '"']).next().filter(|text| !text.is_empty())
    })
}

fn rewrite(request: &mut DeviceRequest, old: &str, new: &str) {
    let selectors = request.selectors.iter_mut().filter(|it| it.cel.expression == old);
    selectors.for_each(|it| it.cel.expression = new.into());
    let nested = request.exactly.iter_mut().map(AsMut::as_mut).chain(&mut request.first_available);
    nested.for_each(|it| rewrite(it, old, new));
}
