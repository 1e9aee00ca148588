//! The bound on work. The interpreter has none, so every value is routed through a toll.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering::Relaxed},
};

use cel::{
    ExecutionError,
    common::{
        types::{CelBytes, CelList, CelMap, CelOptional, CelString, Type},
        value::{CowVal, StaticVal, Val},
    },
};

use super::{bounds::WORK_PER_DEVICE, values::opaque};

/// No expression can spell these names.
pub const VARIABLE: &str = "@meter";
pub const TOLL: &str = "@toll";

/// `replace` and `join` multiply the sizes of their arguments before the toll sees the result.
const LARGEST_VALUE: i64 = 8192;
const DEEPEST_VALUE: u16 = 16;
/// A value that is copied weighs this much, and a byte of text 1.
const VALUE_WEIGHT: i64 = 4;

#[derive(Clone, Debug)]
pub struct Meter(Arc<AtomicI64>);
opaque!(Meter, "meter");

impl PartialEq for Meter {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Meter {
    pub fn new(allowance: i64) -> Self {
        Self(Arc::new(allowance.into()))
    }

    /// Below zero once the allowance is overdrawn.
    pub fn left(&self) -> i64 {
        self.0.load(Relaxed)
    }
}

/// Takes the meter, a price and a value, and gives the value back.
pub fn toll<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let overdrawn = || ExecutionError::function_error(TOLL, "overdrawn");
    let [meter, price, value] = <[_; 3]>::try_from(args).map_err(|_| overdrawn())?;
    let meter = meter.downcast_ref::<Meter>().filter(|it| it.left() >= 0).ok_or_else(overdrawn)?;
    let price = price.downcast_ref::<cel::common::types::CelInt>().map_or(0, |it| *it.inner());
    let weight = weight(value.as_ref(), DEEPEST_VALUE);
    let due = if weight > LARGEST_VALUE { WORK_PER_DEVICE + weight } else { price + weight };
    if meter.0.fetch_sub(due, Relaxed) < due { Err(overdrawn()) } else { Ok(value) }
}

fn weight(value: &dyn Val, depth: u16) -> i64 {
    let Some(depth) = depth.checked_sub(1) else { return LARGEST_VALUE };
    let content = if let Some(text) = value.downcast_ref::<CelString>() {
        text.len() as i64
    } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
        bytes.inner().len() as i64
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.inner().iter().map(|item| weight(item.as_ref(), depth)).sum()
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map.iter()
            .map(|(key, item)| weight(key.inner(), depth) + weight(item.as_ref(), depth))
            .sum()
    } else {
        let held = value.downcast_ref::<CelOptional>().and_then(CelOptional::inner);
        held.map_or(0, |item| weight(item, depth))
    };
    VALUE_WEIGHT + content
}
