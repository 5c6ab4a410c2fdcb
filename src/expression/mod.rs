//! CEL as a ValidatingAdmissionPolicy has it. The `cel` crate parses and evaluates. This adds what it lacks for a
//! webhook: Kubernetes' own functions, a check when the policy is loaded, a bound on the work, and errors that quote no
//! value.

mod functions;
mod json;
mod meter;
mod prepare;
mod reads;

use std::collections::BTreeSet;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};

use cel::common::value::CowVal;
use cel::context::VariableResolver;
use cel::{Context, ExecutionError, IdedExpr, Value};

pub(crate) use json::Json;
pub(crate) use meter::MAX_STEPS;
use meter::{MAX_VALUES, Meter};
use reads::Reads;

use crate::input::KeepGoing;
use crate::text::{quoted, short_line};

/// The names that an expression can use, in the order of [`Variables`].
const VARIABLES: [&str; 6] = ["object", "oldObject", "request", "sources", "project", "appProject"];
const MAX_SOURCE_BYTES: usize = 16 << 10;
/// The parser recurses with large frames, once for each operator of a chain. Only what it uses takes memory.
const PARSER_STACK_BYTES: usize = 512 << 20;
/// What parsing costs: for each byte, and for an expression however short.
const STEPS_TO_PARSE_A_BYTE: usize = 100;
const STEPS_TO_PARSE: usize = 10_000;

/// The values of `object`, `oldObject`, `request`, `sources`, `project` and `appProject`. Using one that is `None` is
/// an error, which `||` and `&&` can outweigh like any other.
pub(crate) type Variables<'v> = [Option<&'v Json<'v>>; 6];

/// An expression that has been parsed and checked.
pub(crate) struct Expression {
    source: String,
    tree: IdedExpr,
    /// For each variable, the parts that the expression can reach.
    reads: Reads,
    /// The last field that it names, from its variable down.
    last_field: Vec<String>,
    functions: Context<'static, 'static>,
    /// What one turn of a loop costs.
    turn_steps: usize,
    /// What parsing, compiling and trying it has cost.
    pub load_steps: usize,
}

/// The result of one evaluation.
pub(crate) struct Evaluation {
    pub result: Result<bool, Failure>,
    pub steps: usize,
}

/// Why an evaluation has no result. It never quotes a value.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("it works on more than {MAX_VALUES} values at once, or on one that is nested too deeply")]
    TooLarge,
    #[error("it takes more than {MAX_STEPS} steps")]
    TooManySteps,
    #[error("the review ran out of time")]
    OutOfTime,
    /// It used a variable that has no value. Only `appProject` can be such a one.
    #[error("its AppProject does not exist")]
    NoProject,
    #[error("its result is not true or false")]
    NotBoolean,
    #[error("{0}")]
    Error(String),
}

impl Expression {
    /// The error says why the expression is refused.
    pub(crate) fn new(source: &str) -> Result<Self, String> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(format!("the expression is longer than {MAX_SOURCE_BYTES} bytes"));
        }
        let mut expression = stacker::grow(PARSER_STACK_BYTES, || {
            let mut tree = parse(source)?;
            let (reads, last_field) = Reads::of(&tree);
            let prepare::Prepared { functions, turn_steps, steps } = prepare::prepare(&mut tree)?;
            let (source, load_steps) =
                (source.to_owned(), steps + STEPS_TO_PARSE + source.len() * STEPS_TO_PARSE_A_BYTE);
            Ok::<_, String>(Self { source, tree, reads, last_field, functions, turn_steps, load_steps })
        })?;
        // There is no type checker, but a trial shows a result that is no boolean, or too much work for any object.
        let empty = ["{}", "{}", "{}", "[]", "\"\"", "{}"].map(Json::new);
        let trial = expression.evaluate(empty.each_ref().map(Some), &|| true);
        expression.load_steps += trial.steps;
        match trial.result {
            Ok(_) | Err(Failure::Error(_)) => Ok(expression),
            Err(failure) => Err(failure.to_string()),
        }
    }

    pub(crate) fn source(&self) -> &str {
        &self.source
    }

    pub(crate) fn reads(&self, variable: &str) -> bool {
        self.reads.has(variable)
    }

    /// Such as `["object", "spec", "project"]`. Conditions tend to come first, so this is where a fault is shown.
    pub(crate) fn last_field(&self) -> &[String] {
        &self.last_field
    }

    /// The strings, numbers and booleans that the expression can reach by name, each after its path. They may be secret.
    pub(crate) fn values(&self, variables: Variables) -> BTreeSet<String> {
        let mut values = BTreeSet::new();
        for (name, json) in VARIABLES.into_iter().zip(variables) {
            self.reads.values_of_field(name, json.map_or("", Json::text), "", &mut values);
        }
        values
    }

    pub(crate) fn evaluate(&self, variables: Variables, keep_going: KeepGoing) -> Evaluation {
        let meter = Meter::new(self.turn_steps, keep_going);
        let inputs = Inputs { variables, meter, lacked_one: AtomicBool::new(false) };
        let mut scope = self.functions.new_inner_scope();
        scope.set_variable_resolver(&inputs);
        scope.set_interrupt(&inputs.meter);
        // A panic in a library would be answered by `failurePolicy`, which may admit.
        let result = match catch_unwind(AssertUnwindSafe(|| scope.resolve(&self.tree))) {
            Ok(Ok(Value::Bool(admits))) => Ok(admits),
            Ok(Ok(_)) => Err(Failure::NotBoolean),
            Ok(Err(ExecutionError::Interrupted)) => Err(inputs.meter.why_it_stopped()),
            Ok(Err(_)) if inputs.lacked_one.load(Ordering::Relaxed) => Err(Failure::NoProject),
            Ok(Err(error)) => Err(Failure::Error(cause(&error, &self.source))),
            Err(_) => Err(Failure::Error("the CEL library failed".to_owned())),
        };
        Evaluation { result, steps: inputs.meter.steps.used() }
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}

/// What one evaluation can look up by name.
struct Inputs<'v> {
    variables: Variables<'v>,
    meter: Meter<'v>,
    lacked_one: AtomicBool,
}

impl VariableResolver for Inputs<'_> {
    fn resolve<'b>(&'b self, name: &str) -> Option<CowVal<'b, 'b>> {
        if name == meter::VARIABLE {
            return Some(CowVal::Borrowed(&self.meter.steps));
        }
        let json = self.variables[VARIABLES.iter().position(|known| *known == name)?];
        self.lacked_one.fetch_or(json.is_none(), Ordering::Relaxed);
        json.map(|json| CowVal::Borrowed(json.value()))
    }
}

fn parse(source: &str) -> Result<IdedExpr, String> {
    let errors = match catch_unwind(|| functions::LIBRARY.parser().parse(source)) {
        Ok(Ok(tree)) => return Ok(tree),
        Ok(Err(errors)) => errors.errors,
        Err(_) => Vec::new(),
    };
    let Some(first) = errors.first() else { return Err("not valid CEL".to_owned()) };
    if first.msg.contains("Recursion limit") {
        return Err(prepare::too_deep());
    }
    // The list of every token that could come next helps nobody.
    let problem =
        first.msg.trim_start_matches("Syntax error: ").split(" expecting {").next().unwrap_or_default();
    let (line, column) = (first.pos.0.max(1), first.pos.1.max(1));
    Err(format!("not valid CEL, at {line}:{column} in the expression: {}", short_line(problem, 200)))
}

/// The error in words. The crate's own messages quote values, which may be secret.
fn cause(error: &ExecutionError, source: &str) -> String {
    match error {
        ExecutionError::NoSuchKey(key) if source.contains(&**key) => {
            format!("there is no key {}", quoted(key))
        }
        ExecutionError::NoSuchKey(_) => "a key is missing".to_owned(),
        ExecutionError::FunctionError { function, .. } => format!("{} failed", quoted(function)),
        ExecutionError::IndexOutOfBounds(_) => "an index is out of range".to_owned(),
        ExecutionError::DivisionByZero(_) | ExecutionError::RemainderByZero(_) => {
            "it divides by zero".to_owned()
        }
        ExecutionError::Overflow(..) => "a number overflows".to_owned(),
        _ => "a value is null or has the wrong type".to_owned(),
    }
}
