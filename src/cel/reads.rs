//! Which attributes and capacities an expression can see.
//!
//! Real drivers give each device a UUID, so devices are alike only in what a selector reads.

use cel::{
    IdedExpr,
    common::ast::{EntryExpr, Expr, LiteralValue, operators},
};
use itertools::Itertools;

use crate::model::{
    Text,
    device::{Device, QualifiedName},
};

pub const DEVICE: &str = "device";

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

impl Reads {
    pub fn of(expression: &IdedExpr) -> Self {
        let mut reads = Self::default();
        reads.consume(expression);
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
    fn consume(&mut self, expression: &IdedExpr) {
        let level = self.visit(expression);
        self.everything |= level != Level::Value;
    }

    fn visit<'e>(&mut self, expression: &'e IdedExpr) -> Level<'e> {
        match &expression.expr {
            Expr::Ident(name) if name.trim_start_matches('.') == DEVICE => return Level::Device,
            Expr::Select(select) => return self.step(&select.operand, &select.field),
            Expr::Call(call) => match (call.func_name.as_str(), call.args.as_slice()) {
                (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [map, key])
                | (operators::IN, [key, map])
                    if let Expr::Literal(LiteralValue::String(key)) = &key.expr =>
                {
                    let level = self.step(map, key.inner());
                    // Whether a domain exists depends on all that it holds.
                    self.everything |= call.func_name == operators::IN && level != Level::Value;
                    return level;
                }
                _ => call
                    .target
                    .as_deref()
                    .into_iter()
                    .chain(&call.args)
                    .for_each(|it| self.consume(it)),
            },
            Expr::Comprehension(fold) => {
                // In such a loop the name means something else.
                self.everything |= fold.iter_var == DEVICE || fold.accu_var == DEVICE;
                for part in [&fold.iter_range, &fold.accu_init, &fold.loop_step, &fold.result] {
                    self.consume(part);
                }
            }
            Expr::List(list) => list.elements.iter().for_each(|it| self.consume(it)),
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.consume(&entry.key);
                        self.consume(&entry.value);
                    }
                }
            }
            Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => {}
        }
        Level::Value
    }

    fn step<'e>(&mut self, map: &'e IdedExpr, key: &'e str) -> Level<'e> {
        match self.visit(map) {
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
