//! Rewrites a parsed expression so that the meter sees all of its work.

use cel::{
    IdedExpr,
    common::ast::{CallExpr, EntryExpr, Expr, operators},
};

use super::{
    Fault, library,
    meter::{TOLL, VARIABLE},
};

const STEP_PRICE: i64 = 16;
const REGEX_PRICE: i64 = 5000;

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
