//! How two runs part.

use std::fmt;

use super::line::Call;

/// The first call at which two runs differ. Its text has the values on both sides.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Divergence {
    /// The number of the call, from 1.
    pub call: u64,
    /// Its operation, such as `norm2`.
    pub operation: String,
    /// The name of the [step](super::step) that it is in, with Rust's escapes.
    pub step: Option<String>,
    /// The names of its operands that differ.
    pub operands: Vec<String>,
    pub(super) causes: Vec<String>,
}

/// What a message calls a run, and its next call unless it has ended.
pub(super) type Side<'a> = (&'static str, Option<&'a Call>);

impl Divergence {
    /// `step` is quoted.
    pub(super) fn between(sides: [Side<'_>; 2], step: Option<&str>) -> Option<Self> {
        let [(here, own), (there, other)] = sides;
        let both = |what: &str, a: &dyn fmt::Display, b: &dyn fmt::Display| {
            format!("{what} is {a} in {here}, and {b} in {there}")
        };
        let (call, mut causes, mut operands) = (own.or(other)?, Vec::new(), Vec::new());
        match (own, other) {
            (None, _) => causes.push(format!("{here} has ended, and {there} goes on")),
            (_, None) => causes.push(format!("{here} goes on, and {there} has ended")),
            (Some(a), Some(b)) if a.operation != b.operation => {
                causes.push(both("the operation", &a.operation, &b.operation));
            }
            (Some(a), Some(b)) => {
                if a.operands.len() != b.operands.len() {
                    causes.push(both(
                        "the count of operands",
                        &a.operands.len(),
                        &b.operands.len(),
                    ));
                } else {
                    let mut pairs = a.operands.iter().zip(&b.operands).filter(|(a, b)| a.1 != b.1);
                    operands = pairs.clone().map(|(own, _)| own.0.clone()).collect();
                    causes.extend(pairs.next().map(|((name, a), (_, b))| {
                        both(&format!("the fingerprint of the operand {name}"), a, b)
                    }));
                    if let [_, others @ ..] = &operands[..]
                        && !others.is_empty()
                    {
                        causes.push(format!("so differ {}", others.join(", ")));
                    }
                }
                causes.extend(first_differing_result(a, b).map(|(what, a, b)| both(&what, &a, &b)));
            }
        }
        (!causes.is_empty()).then(|| Self {
            call: call.number,
            operation: call.operation.clone(),
            step: step.and_then(|step| step.strip_prefix('"')?.strip_suffix('"')).map(Into::into),
            operands,
            causes,
        })
    }
}

/// What to call it, and both values.
fn first_differing_result<'a>(a: &'a Call, b: &'a Call) -> Option<(String, &'a str, &'a str)> {
    if a.results == b.results {
        return None;
    }
    let [a, b]: [Vec<_>; 2] = [a, b].map(|call| call.results.split_whitespace().collect());
    let count = a.len().max(b.len());
    let place = (0..count).find(|&k| a.get(k) != b.get(k))?;
    let what = if count == 1 { "the result".into() } else { format!("result {place}") };
    let [a, b] = [a, b].map(|all| all.get(place).copied().unwrap_or("missing"));
    Some((what, a, b))
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "call {} ({})", self.call, self.operation)?;
        self.step.iter().try_for_each(|step| write!(f, " in the step \"{step}\""))?;
        write!(f, " differs: {}", self.causes.join("; "))
    }
}
