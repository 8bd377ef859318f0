//! Parses the flags, and checks that all ranks were started to do the same job.
//!
//! The examples use this file too.

use anyhow::Result;
use clap::{ArgMatches, Command, Parser};
use latsum::Ranks;

/// These choose a rank's hardware, and change no result.
const OWN_FLAGS: [&str; 3] = ["backend", "threads", "lanes"];

/// A path may differ from node to node. What it leads to is compared when that is read or written.
const PATHS: [&str; 5] = ["file", "plot", "resume", "save", "to"];

pub(crate) fn parse<Flags: Parser>(ranks: &Ranks) -> Result<Flags> {
    let given = ranks.agree(Flags::command().try_get_matches().map_err(anyhow::Error::from))?;
    check_same(ranks, &Flags::command(), &given)?;
    Ok(Flags::from_arg_matches(&given)?)
}

fn check_same(ranks: &Ranks, command: &Command, given: &ArgMatches) -> Result<()> {
    for flag in command.get_arguments().filter(|flag| !OWN_FLAGS.contains(&flag.get_id().as_str()))
    {
        let id = flag.get_id().as_str();
        let values: Vec<_> = given.get_raw(id).into_iter().flatten().collect();
        let name =
            flag.get_long().map_or("how many files they name".into(), |long| format!("--{long}"));
        let value = match (PATHS.contains(&id), &values[..]) {
            (_, []) => "none".into(),
            (true, paths) => paths.len().to_string(),
            (false, values) => values.join(".".as_ref()).display().to_string(),
        };
        ranks.agree_on(&name, value)?;
    }
    let subcommand = given.subcommand();
    ranks.agree_on("their subcommands", subcommand.map_or("none", |(name, _)| name))?;
    let Some((name, given)) = subcommand else { return Ok(()) };
    command.find_subcommand(name).map_or(Ok(()), |command| check_same(ranks, command, given))
}
