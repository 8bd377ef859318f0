//! `latsum check`: each rank tries each of its back ends alone, and then all try a lattice together.

mod cases;

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Result, ensure};
use clap::Args;
use latsum::{Backend, Cpu, Geometry, Ranks, Simd, logbook};
use serde::{Deserialize, Serialize};

use crate::options::{Hardware, RUNTIMES, Runtime, on_backend};
use crate::output::{printable, write_json_line, write_table};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    hardware: Hardware,

    /// Print a JSON object on a line for each rank and back end
    #[arg(long)]
    json: bool,
}

const TOGETHER: &str = "across ranks";

/// What `--json` prints. Programs rely on these keys.
#[derive(Serialize, Deserialize)]
struct Row {
    rank: usize,
    host: String,
    backend: String,
    #[serde(flatten)]
    verdict: Verdict,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
enum Verdict {
    Right,
    Wrong { differing: Vec<String> },
    Failed { reason: String },
    Skipped { reason: String },
}

impl Verdict {
    fn of(backend: latsum::Result<impl Backend>) -> Self {
        match backend.and_then(|backend| cases::differing(&backend)) {
            Ok(differing) if differing.is_empty() => Self::Right,
            Ok(differing) => Self::Wrong { differing },
            Err(error) => Self::Failed { reason: error.to_string() },
        }
    }

    fn is_bad(&self) -> bool {
        matches!(self, Self::Wrong { .. } | Self::Failed { .. })
    }

    fn text(&self) -> String {
        match self {
            Self::Right => "right".into(),
            Self::Wrong { differing } => format!("WRONG BITS: {}", differing.join(", ")),
            Self::Failed { reason } => format!("FAILED: {reason}"),
            Self::Skipped { reason } => format!("skipped: {reason}"),
        }
    }
}

pub(crate) fn run(arguments: &Arguments, ranks: &Ranks, out: &mut impl Write) -> Result<()> {
    let _pause = logbook::pause();
    let shared = ranks.agree(arguments.hardware.open(ranks));
    let mut verdicts = alone(&arguments.hardware, ranks);
    if ranks.size() > 1 {
        let verdict = match (shared, ranks.box_of(&Geometry::new(cases::LATTICE)?)) {
            (Err(error), _) => Verdict::Failed { reason: format!("{error:#}") },
            (_, Err(error)) => Verdict::Skipped { reason: error.to_string() },
            (Ok(shared), _) => on_backend!(shared, backend => Verdict::of(Ok(backend.clone()))),
        };
        verdicts.push((TOGETHER.into(), verdict));
    }
    let host = sysinfo::System::host_name().unwrap_or_default();
    let own = verdicts.into_iter().map(|(backend, verdict)| Row {
        rank: ranks.rank(),
        host: host.clone(),
        backend,
        verdict,
    });
    let mut rows = Vec::new();
    for text in ranks.gather(&serde_json::to_string(&Vec::from_iter(own))?)? {
        rows.extend(serde_json::from_str::<Vec<Row>>(&text)?);
    }
    let printed = if arguments.json {
        rows.iter().try_for_each(|row| write_json_line(out, row))
    } else {
        write_table(out, summary(&rows))
    };
    let bad = rows.iter().filter(|row| row.verdict.is_bad()).count();
    ensure!(bad == 0, "{bad} of {} checks did not give the known bits", rows.len());
    printed
}

/// A single process tries all GPUs, and a rank the one that it would take.
fn alone(hardware: &Hardware, ranks: &Ranks) -> Vec<(String, Verdict)> {
    let tiers = Simd::available().filter(|_| hardware.allows("cpu"));
    let mut verdicts: Vec<_> = tiers
        .map(|tier| (format!("cpu {tier}"), Verdict::of(Cpu::new().with_simd(tier))))
        .collect();
    for Runtime { name, count, open } in
        RUNTIMES.into_iter().filter(|runtime| hardware.allows(runtime.name))
    {
        match count() {
            Ok(count) => {
                let own =
                    (0..count).filter(|&gpu| ranks.size() == 1 || gpu == ranks.node_rank() % count);
                verdicts.extend(own.map(|gpu| (format!("{name} {gpu}"), Verdict::of(open(gpu)))));
            }
            Err(error) => {
                let reason = error.to_string();
                let verdict = if hardware.names(name) {
                    Verdict::Failed { reason }
                } else {
                    Verdict::Skipped { reason }
                };
                verdicts.push((name.into(), verdict));
            }
        }
    }
    verdicts
}

/// Ranks that are well share a line, so that a bad one stands out among thousands.
fn summary(rows: &[Row]) -> Vec<[String; 3]> {
    let mut alike = BTreeMap::<_, Vec<&Row>>::new();
    for row in rows {
        let apart = (row.verdict.is_bad() && row.backend != TOGETHER).then_some(row.rank);
        alike.entry((apart, &row.backend, row.verdict.text())).or_default().push(row);
    }
    let line = |((_, backend, text), rows): ((_, &String, String), Vec<&Row>)| {
        let who = match rows[..] {
            [row] => format!("rank {} on {}", row.rank, row.host),
            _ => format!("{} ranks", rows.len()),
        };
        [&who, backend, &text].map(printable)
    };
    alike.into_iter().map(line).collect()
}
