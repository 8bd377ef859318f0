//! The limits on memory of Linux's control groups, as containers and Slurm set them.
//!
//! sysinfo reads these too, but it overlooks limits on swap, and what the other tasks of a job use.

use std::fs;
use std::path::Path;

/// In bytes.
#[derive(Clone, Copy)]
pub(super) struct Free {
    pub(super) memory: u64,
    pub(super) swap: u64,
}

/// What the groups of a process leave it of a machine's memory and swap.
///
/// `groups` is the text of `/proc/self/cgroup`, and `root` is where the groups are mounted.
pub(super) fn free_bytes(machine: Free, groups: &str, root: &Path) -> u64 {
    let (mut free, mut together) = (machine, u64::MAX);
    for line in groups.lines() {
        let (hierarchy, own) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", own] => (root.to_owned(), own),
            [_, names, own] if names.split(',').any(|name| name == "memory") => {
                (root.join(names), own)
            }
            _ => continue,
        };
        // A job's limit is on a group above those of its tasks.
        for group in Path::new(own.trim_start_matches('/')).ancestors() {
            let group = Group(&hierarchy.join(group));
            // The cache of files counts as used too, but gives way.
            let used = group.statistics(&["anon", "shmem"]);
            free.memory = free.memory.min(group.left("memory.max", used));
            let swapped = group.number("memory.swap.current").unwrap_or(0);
            free.swap = free.swap.min(group.left("memory.swap.max", swapped));

            // Version 1 has other names, and limits swap only together with memory.
            let used = group.statistics(&["total_rss", "total_shmem"]);
            free.memory = free.memory.min(group.left("memory.limit_in_bytes", used));
            let used = used + group.statistics(&["total_swap"]);
            together = together.min(group.left("memory.memsw.limit_in_bytes", used));
            if group.number("memory.swappiness") == Some(0) {
                free.swap = 0;
            }
        }
    }
    (free.memory + free.swap).min(together)
}

struct Group<'a>(&'a Path);

impl Group<'_> {
    fn number(&self, file: &str) -> Option<u64> {
        fs::read_to_string(self.0.join(file)).ok()?.trim().parse().ok()
    }

    /// A limit that is missing, or reads `max`, is none.
    fn left(&self, limit: &str, used: u64) -> u64 {
        self.number(limit).map_or(u64::MAX, |limit| limit.saturating_sub(used))
    }

    /// The sum of some lines of `memory.stat`.
    fn statistics(&self, keys: &[&str]) -> u64 {
        let text = fs::read_to_string(self.0.join("memory.stat")).unwrap_or_default();
        let lines = text.lines().filter_map(|line| line.split_once(' '));
        let wanted = lines.filter(|(key, _)| keys.contains(key));
        wanted.filter_map(|(_, bytes)| bytes.parse::<u64>().ok()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn free(groups: &str, files: &[(&str, &str)]) -> u64 {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        free_bytes(Free { memory: 9000, swap: 500 }, groups, root.path())
    }

    #[test]
    fn a_task_has_what_its_job_has_left() {
        let job = [
            ("job/memory.max", "1000\n"),
            ("job/memory.stat", "anon 300\nfile 650\nshmem 20\n"),
            ("job/task/memory.max", "max\n"),
            ("job/task/memory.stat", "anon 100\n"),
            ("job/memory.swap.max", "50\n"),
            ("job/memory.swap.current", "40\n"),
        ];
        assert_eq!(free("0::/job/task\n", &job), 680 + 10);
        assert_eq!(free("0::/job/task\n", &job[..4]), 680 + 500);
        assert_eq!(free("0::/other\n", &job), 9500);
    }

    #[test]
    fn version_1_limits_memory_and_swap_together() {
        let groups = "5:cpu,cpuacct:/\n4:memory:/job/task\n0::/\n";
        let job = [
            ("memory/job/memory.limit_in_bytes", "1000\n"),
            ("memory/job/memory.stat", "rss 0\ntotal_rss 300\ntotal_swap 30\n"),
            ("memory/job/memory.memsw.limit_in_bytes", "1100\n"),
            ("memory/job/task/memory.swappiness", "0\n"),
        ];
        assert_eq!([2, 3, 4].map(|files| free(groups, &job[..files])), [1200, 770, 700]);
    }

    #[test]
    fn a_container_sees_its_own_group_as_the_root() {
        let files = [("memory.max", "800\n"), ("memory.swap.max", "0\n")];
        assert_eq!(free("0::/docker/0123\n", &files), 800);
    }
}
