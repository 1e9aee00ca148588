//! Which attributes and capacities an expression can see.
//!
//! Real drivers give each device a UUID, so devices are alike only in what a selector can tell of them.

use cel::{
    IdedExpr,
    common::ast::{EntryExpr, Expr, LiteralValue, operators},
};
use itertools::Itertools;

use crate::model::{
    Quantity, Text,
    device::{Attribute, Device, QualifiedName},
};

pub const DEVICE: &str = "device";

#[derive(Default)]
pub struct Reads {
    names: Vec<QualifiedName>,
    /// Those of `names` that are used for more than a comparison with literal strings.
    used: Vec<usize>,
    literals: Vec<Text>,
    /// A string that is none of `literals`.
    other: Text,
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
    /// The value of this one of the names.
    Named(usize),
    Value,
}

impl Level<'_> {
    fn is_map(self) -> bool {
        !matches!(self, Self::Named(_) | Self::Value)
    }
}

fn literal(expression: &IdedExpr) -> Option<Text> {
    let Expr::Literal(LiteralValue::String(text)) = &expression.expr else { return None };
    Some(text.inner().into())
}

impl Reads {
    pub fn of(expression: &IdedExpr) -> Self {
        let mut reads = Self::default();
        reads.consume(expression);
        let longest = reads.literals.iter().map(|it| it.len()).max().unwrap_or(0);
        Self { other: "?".repeat(longest + 1).into(), ..reads }
    }

    /// Whether an attribute or capacity with this key can change the answer.
    pub fn includes(&self, key: &Text) -> bool {
        self.everything || self.names.iter().any(|name| name.whole == *key || name.id == *key)
    }

    pub fn is_empty(&self) -> bool {
        !self.everything && self.names.is_empty()
    }

    /// One string in place of all those that the expression cannot tell from each other.
    pub fn stand_in(&self, key: &Text, value: &Text) -> Option<&Text> {
        let is_used =
            |&index: &usize| self.names[index].whole == *key || self.names[index].id == *key;
        let is_told =
            self.everything || self.literals.contains(value) || self.used.iter().any(is_used);
        (!is_told).then_some(&self.other)
    }

    /// What the device has under each name that is read: an attribute, a capacity, or neither.
    pub fn values<'a>(
        &'a self,
        driver: &'a Text,
        device: &'a Device,
    ) -> impl Iterator<Item = (Option<&'a Attribute>, Option<Quantity>)> {
        self.names.iter().map(|name| {
            let capacity = name.find(&device.capacity, driver).map(|it| it.value);
            (name.find(&device.attributes, driver), capacity)
        })
    }

    pub fn show(&self, driver: &Text, device: &Device) -> Vec<String> {
        let values = self.names.iter().zip(self.values(driver, device)).map(|(name, values)| {
            match values.0.map(ToString::to_string).or(values.1.map(|it| it.to_string())) {
                Some(value) => format!("{} {value}", name.id),
                None if name.domain == *driver => format!("no {}", name.id),
                None => format!("no {}", name.whole),
            }
        });
        self.driver.then(|| format!("driver {driver}")).into_iter().chain(values).unique().collect()
    }

    /// Visits an expression whose value is used as a whole.
    fn consume(&mut self, expression: &IdedExpr) {
        match self.visit(expression) {
            Level::Value => {}
            Level::Named(index) => self.used.push(index),
            _ => self.everything = true,
        }
    }

    /// Visits an expression whose value is only compared with these strings.
    fn compare(&mut self, expression: &IdedExpr, strings: Vec<Text>) {
        self.literals.extend(strings);
        self.everything |= self.visit(expression).is_map();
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
                    self.everything |= call.func_name == operators::IN && level.is_map();
                    return level;
                }
                (operators::EQUALS | operators::NOT_EQUALS, [value, other] | [other, value])
                    if let Some(text) = literal(other) =>
                {
                    self.compare(value, vec![text])
                }
                (operators::IN, [value, IdedExpr { expr: Expr::List(list), .. }])
                    if let Some(strings) = list.elements.iter().map(literal).collect() =>
                {
                    self.compare(value, strings)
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
                self.names.push(QualifiedName::new(&format!("{domain}/{key}").into()));
                return Level::Named(self.names.len() - 1);
            }
            Level::Named(index) => self.used.push(index),
            Level::Value => {}
        }
        Level::Value
    }
}
