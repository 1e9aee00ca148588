//! Device selectors: CEL expressions over a device's driver, attributes and capacity.
//!
//! An expression comes from whoever can create a claim, so its size, nesting and work are bounded.
//! Whatever is beyond those bounds or the library here is a [`Fault::Unknown`], never false.

mod bounds;
mod fault;
mod instrument;
mod library;
mod macros;
mod meter;
mod reads;
#[cfg(test)]
mod tests;
mod values;

use std::sync::{
    Arc, LazyLock,
    atomic::{AtomicI64, Ordering::Relaxed},
};

use cel::{Context, ExecutionError, IdedExpr, Value, common::types::CelBool};
use foldhash::HashMap;
use indexmap::IndexMap;
use itertools::Itertools;
use parking_lot::Mutex;

pub use self::fault::Fault;
use self::{
    bounds::{DEEPEST_NESTING, LONGEST_EXPRESSION, WORK_PER_CYCLE, WORK_PER_DEVICE},
    meter::Meter,
    reads::Reads,
    values::Description,
};
use crate::model::{Text, device::Device};

/// What the deepest expression needs. Unoptimized, the interpreter takes 80 KiB a level.
const STACK: usize = if cfg!(debug_assertions) { 12 << 20 } else { 1 << 20 };
const PROGRAMS_KEPT: usize = 1024;

struct Program {
    metered: IdedExpr,
    reads: Reads,
}

impl Program {
    /// Parsing costs far more than evaluating, and every cycle meets the same few expressions.
    fn of(expression: &Text) -> Result<Arc<Self>, Fault> {
        type Programs = HashMap<Text, Result<Arc<Program>, Fault>>;
        static KEPT: LazyLock<Mutex<Programs>> = LazyLock::new(Mutex::default);
        let mut kept = KEPT.lock();
        if kept.len() >= PROGRAMS_KEPT {
            kept.clear();
        }
        kept.entry(expression.clone())
            .or_insert_with(|| {
                stacker::maybe_grow(STACK, STACK, || Self::compile(expression)).map(Arc::new)
            })
            .clone()
    }

    fn compile(expression: &str) -> Result<Self, Fault> {
        if expression.len() > LONGEST_EXPRESSION {
            return Err(Fault::unknown("it is longer than the API server allows"));
        }
        let parser = library::environment()?.parser().max_recursion_depth(DEEPEST_NESTING);
        let parsed = parser.parse(expression).map_err(|failure| {
            let first = failure.errors.first().map_or("", |error| &error.msg);
            Fault::unknown(format!("it does not compile: {first}"))
        })?;
        let mut metered = parsed.clone();
        instrument::install(&mut metered, DEEPEST_NESTING)?;
        Ok(Self { metered, reads: Reads::of(&parsed) })
    }

    fn run(&self, device: &Description, fuel: &AtomicI64) -> Result<bool, Fault> {
        let allowance = fuel.load(Relaxed).min(WORK_PER_DEVICE);
        let meter = Meter::new(allowance);
        let mut context = Context::with_env(library::environment()?.clone());
        context.add_variable_as_val(reads::DEVICE, Box::new(device.to_cel()?));
        context.add_variable_as_val(meter::VARIABLE, Box::new(meter.clone()));
        let result =
            stacker::maybe_grow(STACK, STACK, || Value::resolve_val(&self.metered, &context));
        fuel.fetch_sub(allowance - meter.left(), Relaxed);
        if meter.left() < 0 {
            return Err(Fault::unknown("it takes more work than whynode allows"));
        }
        let value = result.map_err(fault)?;
        let truth = value.downcast_ref::<CelBool>().map(|truth| *truth.inner());
        truth.ok_or_else(|| not_a_bool(value.get_type().name()))
    }
}

/// Only the errors whose upstream text is known count as the scheduler's.
fn fault(error: ExecutionError) -> Fault {
    use ExecutionError as E;
    Fault::Runtime(match error {
        E::NoSuchKey(key) => format!("no such key: {key}").into(),
        E::DivisionByZero(_) => "division by zero".into(),
        E::RemainderByZero(_) => "modulus by zero".into(),
        E::Overflow(_, Value::Int(_), _) => "integer overflow".into(),
        E::NoSuchOverload(ref call) if let Some(text) = library::mismatch(call) => text.into(),
        E::UnsupportedBinaryOperator(..) => library::NO_OVERLOAD.into(),
        other => return Fault::unknown(format!("it ends in an error: {other}")),
    })
}

fn not_a_bool(kind: &str) -> Fault {
    let cause = match kind {
        "string" => "unsupported native conversion from string to 'bool'",
        "int" => "unsupported type conversion from 'int' to bool",
        _ => return Fault::unknown(format!("it gives a {kind}, not true or false")),
    };
    Fault::Runtime(
        format!("CEL result of type {kind} could not be converted to bool: {cause}").into(),
    )
}

/// The selectors of one cycle. They share one allowance of work.
pub struct Selectors {
    known: HashMap<Text, Arc<Selector>>,
    fuel: Arc<AtomicI64>,
}

impl Default for Selectors {
    fn default() -> Self {
        Self { known: HashMap::default(), fuel: Arc::new(WORK_PER_CYCLE.into()) }
    }
}

impl Selectors {
    pub fn get(&mut self, expression: &Text) -> Arc<Selector> {
        let new = || Selector {
            expression: expression.clone(),
            program: Program::of(expression),
            answers: Mutex::default(),
            fuel: self.fuel.clone(),
        };
        self.known.entry(expression.clone()).or_insert_with(|| Arc::new(new())).clone()
    }
}

/// One expression, evaluated once for all the devices that agree on what it reads.
pub struct Selector {
    expression: Text,
    program: Result<Arc<Program>, Fault>,
    answers: Mutex<Answers>,
    fuel: Arc<AtomicI64>,
}

#[derive(Default)]
struct Answers {
    all: IndexMap<Description, Result<bool, Fault>, foldhash::fast::RandomState>,
    /// The place of the latest. A node's devices are mostly alike.
    latest: usize,
}

impl Selector {
    pub fn matches(&self, driver: &Text, device: &Device) -> Result<bool, Fault> {
        let program = self.program.as_ref().map_err(Fault::clone)?;
        let mut answers = self.answers.lock();
        let Answers { all, latest } = &mut *answers;
        if !all.get_index(*latest).is_some_and(|it| it.0.fits(driver, device, &program.reads)) {
            let answer = all.entry(Description::new(driver, device, &program.reads));
            *latest = answer.index();
            answer.or_insert_with_key(|device| program.run(device, &self.fuel));
        }
        all[*latest].clone()
    }

    /// The devices' values for what the expression reads, such as `model "a100" and no tier`.
    pub fn distinct_inputs<'a>(
        &'a self,
        devices: impl Iterator<Item = (&'a Text, &'a Device)>,
    ) -> impl Iterator<Item = String> {
        let reads = self.program.as_ref().ok().map(|program| &program.reads);
        let all = devices.filter_map(move |(driver, device)| Some((reads?, driver, device)));
        // Putting values into words is what costs.
        let unlike =
            all.dedup_by(|a, b| a.0.values(a.1, a.2).eq(b.0.values(b.1, b.2)) && a.1 == b.1);
        let unlike = unlike.unique_by(|&(reads, driver, device)| {
            (driver, reads.values(driver, device).collect_vec())
        });
        let shown = unlike.map(|(reads, driver, device)| reads.show(driver, device).join(" and "));
        shown.filter(|it| !it.is_empty()).unique()
    }
}

/// The expression on one line, cut short if it is long.
impl std::fmt::Display for Selector {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        const LONGEST: usize = 160;
        let line = itertools::join(self.expression.split_whitespace(), " ");
        let more = if line.chars().count() > LONGEST { "…" } else { "" };
        write!(out, "`{line:.LONGEST$}{more}`")
    }
}
