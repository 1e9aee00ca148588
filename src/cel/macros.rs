//! The macros that Kubernetes has and the interpreter lacks.

use cel::{
    IdedExpr,
    common::ast::{EntryExpr, Expr},
    parser::{Macro, Parser},
};

use super::bounds::DEEPEST_NESTING;

const MOST_NODES: usize = 10_000;

/// Each macro's name, its arguments, and what it means in plain CEL. `R` is the receiver and `I` a
/// loop's variable. A loop over `K, V` goes over pairs.
const REWRITES: [(&str, &[&str], &str); 14] = [
    ("all", &["K", "V", "A"], "__entries(R).all(I, A)"),
    ("exists", &["K", "V", "A"], "__entries(R).exists(I, A)"),
    ("exists_one", &["K", "V", "A"], "__entries(R).exists_one(I, A)"),
    ("existsOne", &["K", "V", "A"], "__entries(R).exists_one(I, A)"),
    ("transformList", &["K", "V", "A"], "__entries(R).map(I, A)"),
    ("transformList", &["K", "V", "A", "B"], "__entries(R).map(I, A, B)"),
    ("transformMap", &["K", "V", "A"], "__merged(__entries(R).map(I, {I[0]: A}))"),
    ("transformMap", &["K", "V", "A", "B"], "__merged(__entries(R).map(I, A, {I[0]: B}))"),
    ("transformMapEntry", &["K", "V", "A"], "__merged(__entries(R).map(I, A))"),
    ("transformMapEntry", &["K", "V", "A", "B"], "__merged(__entries(R).map(I, A, B))"),
    ("first", &[], "size(R) > 0 ? optional.of(R[0]) : optional.none()"),
    ("last", &[], "size(R) > 0 ? optional.of(R[size(R) - 1]) : optional.none()"),
    ("unwrapOpt", &[], "R.map(I, I.hasValue(), I.value())"),
    ("unwrap", &["A"], "A.map(I, I.hasValue(), I.value())"),
];

pub fn all() -> impl Iterator<Item = Macro> {
    let rewrites = REWRITES.into_iter().map(|(name, parameters, meaning)| {
        Macro::receiver(name, parameters.len(), move |helper, target, args| {
            let Some(receiver) = target.as_ref() else { return Ok(None) };
            let rewritten = rewrite(receiver, parameters, args, meaning);
            rewritten.map(Some).map_err(|problem| helper.new_error(receiver.id, problem))
        })
    });
    rewrites.chain([bind()])
}

fn rewrite(
    receiver: &IdedExpr,
    parameters: &[&str],
    args: &mut [IdedExpr],
    meaning: &str,
) -> Result<IdedExpr, &'static str> {
    // The id keeps these names apart from the user's, and from those of the loops inside.
    let own = |letter: &str| format!("__{letter}{}", receiver.id);
    let parse = |text: &str| {
        let spelled =
            text.chars().map(|c| if "RIAB".contains(c) { own(&c.to_string()) } else { c.into() });
        Parser::new().parse(&spelled.collect::<String>()).map_err(|_| "a macro does not expand")
    };
    if let [key, value, bodies @ ..] = args {
        for (variable, part) in [(key, "I[0]"), (value, "I[1]")] {
            let Expr::Ident(name) = &variable.expr else { return Err("a loop needs two names") };
            let part = parse(part)?;
            bodies.iter_mut().try_for_each(|body| Inliner::new(name, &part).run(body))?;
        }
    }
    let mut rewritten = parse(meaning)?;
    for (parameter, value) in parameters.iter().zip(&*args).chain([(&"R", receiver)]) {
        Inliner::new(&own(parameter), value).run(&mut rewritten)?;
    }
    Ok(rewritten)
}

/// Kubernetes evaluates the value of `cel.bind(name, value, body)` only if the body comes to use it,
/// so an error in it may never surface. Writing the value in at each use does the same.
fn bind() -> Macro {
    Macro::receiver("bind", 3, |helper, target, args| {
        let (Some(Expr::Ident(namespace)), [IdedExpr { expr: Expr::Ident(name), .. }, value, body]) =
            (target.as_ref().map(|it| &it.expr), args.as_mut_slice())
        else {
            return Ok(None);
        };
        if namespace != "cel" {
            return Ok(None);
        }
        match Inliner::new(name, value).run(body) {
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

impl<'e> Inliner<'e> {
    fn new(name: &'e str, value: &'e IdedExpr) -> Self {
        Self { name, value, nodes_left: MOST_NODES }
    }

    fn run(mut self, body: &mut IdedExpr) -> Result<(), &'static str> {
        self.visit(body, DEEPEST_NESTING, true)
    }

    /// Where the name is not `in_scope`, this only measures.
    fn visit(
        &mut self,
        node: &mut IdedExpr,
        depth: u16,
        mut in_scope: bool,
    ) -> Result<(), &'static str> {
        let room = depth.checked_sub(1).zip(self.nodes_left.checked_sub(1));
        let (depth, nodes_left) = room.ok_or("a macro expands to more than whynode allows")?;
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
                let hides = |name: &str| !name.starts_with("__") && uses(self.value, name);
                if in_loop && uses(&fold.loop_step, self.name) && hides(&fold.iter_var)
                    || in_scope && uses(&fold.result, self.name) && hides(&fold.accu_var)
                {
                    return Err("a loop hides a variable that a macro reads");
                }
                self.visit(&mut fold.loop_step, depth, in_loop)?;
                self.visit(&mut fold.result, depth, in_scope && fold.accu_var != self.name)?;
                vec![&mut fold.iter_range, &mut fold.accu_init]
            }
            Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Vec::new(),
        };
        operands.into_iter().try_for_each(|operand| self.visit(operand, depth, in_scope))
    }
}

fn uses(expression: &IdedExpr, variable: &str) -> bool {
    expression.references().has_variable(variable)
}
