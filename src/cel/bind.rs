//! `cel.bind(name, value, body)`.
//!
//! Kubernetes evaluates the value only if the body comes to use it, so an error in it may never
//! surface. Writing the value in at each use does the same.

use cel::{
    IdedExpr,
    common::ast::{EntryExpr, Expr},
    parser::Macro,
};

use super::bounds::DEEPEST_NESTING;

const MOST_NODES: usize = 10_000;

pub fn expansion() -> Macro {
    Macro::receiver("bind", 3, |helper, target, args| {
        let (Some(Expr::Ident(namespace)), [IdedExpr { expr: Expr::Ident(name), .. }, value, body]) =
            (target.as_ref().map(|it| &it.expr), args.as_mut_slice())
        else {
            return Ok(None);
        };
        if namespace != "cel" {
            return Ok(None);
        }
        let mut inliner = Inliner { name, value, nodes_left: MOST_NODES };
        match inliner.visit(body, DEEPEST_NESTING, true) {
            Ok(()) => Ok(args.pop()),
            Err(problem) => Err(helper.new_error(body.id, problem)),
        }
    })
}

struct Inliner<'e> {
    name: &'e str,
    value: &'e IdedExpr,
    nodes_left: usize,
}

impl Inliner<'_> {
    /// Where the name is not `in_scope`, this only measures.
    fn visit(
        &mut self,
        node: &mut IdedExpr,
        depth: u16,
        mut in_scope: bool,
    ) -> Result<(), &'static str> {
        let room = depth.checked_sub(1).zip(self.nodes_left.checked_sub(1));
        let (depth, nodes_left) = room.ok_or("cel.bind expands to more than whynode allows")?;
        self.nodes_left = nodes_left;
        if in_scope && matches!(&node.expr, Expr::Ident(name) if name == self.name) {
            (*node, in_scope) = (self.value.clone(), false);
        }
        let operands = match &mut node.expr {
            Expr::Call(call) => {
                call.target.as_deref_mut().into_iter().chain(&mut call.args).collect()
            }
            Expr::Select(select) => vec![select.operand.as_mut()],
            Expr::List(list) => list.elements.iter_mut().collect(),
            Expr::Map(map) => {
                let entries = map.entries.iter_mut().flat_map(|entry| match &mut entry.expr {
                    EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                    EntryExpr::StructField(field) => vec![&mut field.value],
                });
                entries.collect()
            }
            Expr::Comprehension(fold) => {
                let in_loop = in_scope && fold.iter_var != self.name;
                if in_loop && uses(&fold.loop_step, self.name) && uses(self.value, &fold.iter_var) {
                    return Err("a loop hides a variable that cel.bind reads");
                }
                self.visit(&mut fold.loop_step, depth, in_loop)?;
                vec![&mut fold.iter_range]
            }
            Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Vec::new(),
        };
        operands.into_iter().try_for_each(|operand| self.visit(operand, depth, in_scope))
    }
}

fn uses(expression: &IdedExpr, variable: &str) -> bool {
    expression.references().has_variable(variable)
}
