//! The bound on work. The interpreter has none, so every value is routed through a toll.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering::Relaxed},
};

use cel::{
    ExecutionError, IdedExpr,
    common::{
        ast::{CallExpr, EntryExpr, Expr, operators},
        types::{CelBytes, CelList, CelMap, CelOptional, CelString, Type},
        value::{CowVal, StaticVal, Val},
    },
};

use super::{Fault, library, values::opaque};

/// No expression can spell these names.
pub const VARIABLE: &str = "@meter";
pub const TOLL: &str = "@toll";

/// `replace` and `join` multiply the sizes of their arguments before the toll sees the result.
const LARGEST_VALUE: i64 = 8192;
const DEEPEST_VALUE: u16 = 16;
/// A value that is copied weighs this much, and a byte of text 1.
const VALUE_WEIGHT: i64 = 4;
const STEP_PRICE: i64 = 16;
const REGEX_PRICE: i64 = 5000;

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
    let due = if weight > LARGEST_VALUE { super::WORK_PER_DEVICE + weight } else { price + weight };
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

/// Puts a toll on every value that `expression` reads or makes, and refuses what the library lacks.
pub fn install(expression: &mut IdedExpr, depth: u16) -> Result<(), Fault> {
    let depth = depth.checked_sub(1).ok_or_else(|| Fault::unknown("it is nested too deeply"))?;
    let mut price = STEP_PRICE;
    match &mut expression.expr {
        Expr::Literal(_) | Expr::Ident(_) => {}
        Expr::Select(select) => return install(&mut select.operand, depth),
        Expr::Call(call) => {
            library::adapt(call)?;
            if library::REGEX_FUNCTIONS.contains(&call.func_name.as_str()) {
                price = REGEX_PRICE;
            }
            for operand in call.target.as_deref_mut().into_iter().chain(&mut call.args) {
                install(operand, depth)?;
            }
            if is_logical(call) {
                // Of two errors this interpreter reports the right one, and Go's the left.
                call.args.reverse();
                return Ok(());
            }
        }
        Expr::Comprehension(fold) => {
            match &mut fold.loop_step.expr {
                // The interpreter knows `all` and `exists` by this shape.
                Expr::Call(step) if is_logical(step) => {
                    step.args.iter_mut().skip(1).try_for_each(|test| install(test, depth))?;
                }
                _ => install(&mut fold.loop_step, depth)?,
            }
            for part in
                [&mut fold.iter_range, &mut fold.accu_init, &mut fold.loop_cond, &mut fold.result]
            {
                install(part, depth)?;
            }
            return Ok(());
        }
        Expr::List(list) => list.elements.iter_mut().try_for_each(|item| install(item, depth))?,
        Expr::Map(map) => {
            for entry in &mut map.entries {
                let EntryExpr::MapEntry(entry) = &mut entry.expr else {
                    return Err(builds_a_message());
                };
                install(&mut entry.key, depth)?;
                install(&mut entry.value, depth)?;
            }
        }
        Expr::Struct(_) | Expr::Unspecified => return Err(builds_a_message()),
    }
    let price = Expr::Literal(cel::common::ast::LiteralValue::Int(price.into()));
    let args = [Expr::Ident(VARIABLE.into()), price, std::mem::take(&mut expression.expr)];
    let args = args.map(|expr| IdedExpr { id: expression.id, expr }).into();
    expression.expr = Expr::Call(CallExpr { func_name: TOLL.into(), target: None, args });
    Ok(())
}

fn is_logical(call: &CallExpr) -> bool {
    matches!(call.func_name.as_str(), operators::LOGICAL_AND | operators::LOGICAL_OR)
}

fn builds_a_message() -> Fault {
    Fault::unknown("it builds a message")
}
