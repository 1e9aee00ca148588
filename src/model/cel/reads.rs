//! Which attributes and capacities an expression can see.
//!
//! Real drivers give each device a UUID, so devices are alike only in what a selector reads.

use cel::{
    IdedExpr,
    common::ast::{EntryExpr, Expr, LiteralValue, operators},
};
use itertools::Itertools;

use super::values::DEVICE;
use crate::model::{
    Text,
    device::{Device, QualifiedName},
};

#[derive(Default)]
pub struct Reads {
    names: Vec<QualifiedName>,
    driver: bool,
    /// It looks at a map as a whole, or with a computed key.
    everything: bool,
}

/// How far into `device` a subexpression has come.
#[derive(Clone, Copy, PartialEq)]
enum Level<'e> {
    Device,
    Domains,
    Domain(&'e str),
    Value,
}

type Scope<'e> = Vec<(&'e str, Level<'e>)>;

impl Reads {
    pub fn of(expression: &IdedExpr) -> Self {
        let mut reads = Self::default();
        reads.consume(expression, &mut vec![(DEVICE, Level::Device)]);
        reads
    }

    /// Whether an attribute or capacity with this key can change the answer.
    pub fn includes(&self, key: &Text) -> bool {
        self.everything || self.names.iter().any(|name| name.whole == *key || name.id == *key)
    }

    pub fn show(&self, driver: &Text, device: &Device) -> Vec<String> {
        let values = self.names.iter().map(|name| {
            let attribute = name.find(&device.attributes, driver).map(ToString::to_string);
            let capacity = || name.find(&device.capacity, driver).map(|it| it.value.to_string());
            match attribute.or_else(capacity) {
                Some(value) => format!("{} {value}", name.id),
                None if name.domain == *driver => format!("no {}", name.id),
                None => format!("no {}", name.whole),
            }
        });
        self.driver.then(|| format!("driver {driver}")).into_iter().chain(values).unique().collect()
    }

    /// Visits an expression whose value is used as a whole.
    fn consume<'e>(&mut self, expression: &'e IdedExpr, scope: &mut Scope<'e>) {
        let level = self.visit(expression, scope);
        self.everything |= level != Level::Value;
    }

    fn visit<'e>(&mut self, expression: &'e IdedExpr, scope: &mut Scope<'e>) -> Level<'e> {
        match &expression.expr {
            Expr::Ident(name) => {
                let found = match name.strip_prefix('.') {
                    Some(global) => scope.iter().find(|(own, _)| *own == global),
                    None => scope.iter().rfind(|(own, _)| own == name),
                };
                return found.map_or(Level::Value, |(_, level)| *level);
            }
            Expr::Select(select) => return self.step(&select.operand, &select.field, scope),
            Expr::Call(call) => match (call.func_name.as_str(), call.args.as_slice()) {
                (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [map, key])
                | (operators::IN, [key, map])
                    if let Expr::Literal(LiteralValue::String(key)) = &key.expr =>
                {
                    let level = self.step(map, key.inner(), scope);
                    // Whether a domain exists depends on all that it holds.
                    self.everything |= call.func_name == operators::IN && level != Level::Value;
                    return level;
                }
                _ => call
                    .target
                    .as_deref()
                    .into_iter()
                    .chain(&call.args)
                    .for_each(|it| self.consume(it, scope)),
            },
            Expr::Comprehension(fold) => {
                self.consume(&fold.iter_range, scope);
                let start = self.visit(&fold.accu_init, scope);
                scope.push((&fold.accu_var, start));
                // `cel.bind` is a fold over nothing.
                if !matches!(&fold.iter_range.expr, Expr::List(list) if list.elements.is_empty()) {
                    scope.push((&fold.iter_var, Level::Value));
                    self.consume(&fold.loop_step, scope);
                    scope.pop();
                }
                let result = self.visit(&fold.result, scope);
                scope.pop();
                return result;
            }
            Expr::List(list) => list.elements.iter().for_each(|it| self.consume(it, scope)),
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.consume(&entry.key, scope);
                        self.consume(&entry.value, scope);
                    }
                }
            }
            Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => {}
        }
        Level::Value
    }

    fn step<'e>(&mut self, map: &'e IdedExpr, key: &'e str, scope: &mut Scope<'e>) -> Level<'e> {
        match self.visit(map, scope) {
            Level::Device if matches!(key, "attributes" | "capacity") => return Level::Domains,
            Level::Domains => return Level::Domain(key),
            Level::Device => self.driver |= key == "driver",
            Level::Domain(domain) => {
                self.names.push(QualifiedName::new(&format!("{domain}/{key}").into()))
            }
            Level::Value => {}
        }
        Level::Value
    }
}
