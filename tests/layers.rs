//! The modules of `src/` keep to the order that docs/architecture.md gives them.

use std::fs;
use std::path::Path;

use regex::Regex;

#[path = "support/sources.rs"]
mod sources;

/// The modules in the table of layers, from the lowest.
fn layers() -> Vec<String> {
    let page = fs::read_to_string(sources::root().join("docs/architecture.md")).unwrap();
    let row = Regex::new(r"(?m)^\| `src/(\w+)(?:/|\.rs)` \|").unwrap();
    row.captures_iter(&page).map(|row| row[1].to_owned()).collect()
}

/// Each Rust file of `src/`, by its path from there.
fn files() -> Vec<(String, String)> {
    let src = sources::root().join("src");
    let read = |path: &Path| {
        let name = path.strip_prefix(&src).unwrap().to_str().unwrap();
        name.ends_with(".rs").then(|| (name.to_owned(), fs::read_to_string(path).unwrap()))
    };
    sources::files_in("src").iter().filter_map(|path| read(path)).collect()
}

/// What a file takes from a later layer, or by a path that would hide which layer that is.
fn violations(layers: &[String], file: &str, text: &str) -> Vec<String> {
    let level = |module: &str| layers.iter().position(|layer| layer == module);
    let Some(own) = level(file.split(['/', '.']).next().unwrap()) else {
        return vec![format!("{file} is in no layer")];
    };
    let depth = file.split('/').count() - usize::from(file.ends_with("/mod.rs"));
    // `$crate` is for the users of a macro, and comments may link to anything.
    let path = Regex::new(r"(?:^|[^$\w])crate::(\w+|\{|\*)|((?:super::)+)").unwrap();
    let mut found = Vec::new();
    for (number, line) in (1..).zip(text.lines().take_while(|&line| line != "mod tests {")) {
        for used in path.captures_iter(line.split("//").next().unwrap()) {
            let is_allowed = match used.get(1).map(|name| name.as_str()) {
                Some("site_fn") => level("site_function") <= Some(own),
                Some(module) => level(module).is_some_and(|used| used <= own),
                None => used[2].matches("super").count() < depth,
            };
            if !is_allowed {
                found.push(format!("{file}:{number}: {}", line.trim()));
            }
        }
    }
    found
}

#[test]
fn each_module_uses_only_those_before_it() {
    let (layers, mut files) = (layers(), files());
    files.retain(|(file, _)| file != "lib.rs" && file != "error.rs" && !file.starts_with("bin/"));
    let found = files.iter().flat_map(|(file, text)| violations(&layers, file, text));
    assert_eq!(found.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_check_sees_each_way_up() {
    for (file, line, count) in [
        ("cpu/sum.rs", "use crate::work::Totals;", 0),
        ("cpu/sum.rs", "use super::Cpu; // Unlike crate::gpu::Cuda", 0),
        ("cpu/sum.rs", "let gpu = crate::gpu::Cuda::new(0);", 1),
        ("cpu/sum.rs", "use crate::Cuda;", 1),
        ("cpu/sum.rs", "use crate::{gpu, work};", 1),
        ("cpu/sum.rs", "use super::super::gpu;", 1),
        ("cpu/mod.rs", "use super::gpu;", 1),
        ("attic.rs", "", 1),
    ] {
        assert_eq!(violations(&layers(), file, line).len(), count, "{file}: {line}");
    }
}

#[test]
fn only_the_driver_and_the_peers_use_cudarc() {
    for (file, text) in files() {
        let may = file.starts_with("gpu/driver/") || file.starts_with("bin/latsum/bench/");
        assert!(may || !text.contains("cudarc::"), "{file}");
    }
}

#[test]
fn nothing_is_included_from_the_benchmarks_or_the_examples() {
    let include = Regex::new(r#"(#\[path|include\w*!)[^"]*"[^"]*(benches|examples)/"#).unwrap();
    for (file, text) in files() {
        assert!(!include.is_match(&text), "{file}");
    }
}
