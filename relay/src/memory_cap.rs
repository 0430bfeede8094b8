//! The most memory that the system will let this process have.

use std::fs;
use std::path::Path;

/// The lowest of the machine's memory, `ulimit -v` and `-d`, and the limits of the process's cgroups.
/// Only Linux has these files.
pub(crate) fn cap(root: &Path) -> Option<usize> {
    let read = |path: &Path| fs::read_to_string(root.join(path)).unwrap_or_default();
    let number_after = |text: &str, label: &str| -> Option<usize> {
        text.lines()
            .find_map(|line| line.strip_prefix(label))?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    };
    let limits = read("proc/self/limits".as_ref());
    let mut caps = vec![
        number_after(&read("proc/meminfo".as_ref()), "MemTotal:")
            .map(|kib| kib.saturating_mul(1024)),
        number_after(&limits, "Max address space"),
        number_after(&limits, "Max data size"),
    ];
    for line in read("proc/self/cgroup".as_ref()).lines() {
        let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        // A parent's limit holds too. In a container the mount's top is the process's own group.
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            caps.push(number_after(&read(&Path::new(mount).join(group).join(file)), ""));
        }
    }
    caps.into_iter().flatten().min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cap_with(files: &[(&str, &str)]) -> Option<usize> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        cap(root.path())
    }

    #[test]
    fn the_lowest_limit_of_any_kind_is_the_cap() {
        let machine = ("proc/meminfo", "MemTotal:        1000 kB\nMemFree: 1 kB\n");
        let unlimited =
            ("proc/self/limits", "Max address space         unlimited   unlimited   bytes\n");
        assert_eq!(cap_with(&[]), None);
        assert_eq!(cap_with(&[machine, unlimited]), Some(1_024_000));
        assert_eq!(
            cap_with(&[machine, ("proc/self/limits", "Max address space  700  900  bytes\n")]),
            Some(700)
        );

        let service = [
            machine,
            ("proc/self/cgroup", "0::/system.slice/relay.service\n"),
            ("sys/fs/cgroup/system.slice/relay.service/memory.max", "max\n"),
            ("sys/fs/cgroup/system.slice/memory.max", "500\n"),
        ];
        assert_eq!(cap_with(&service), Some(500));
        let old_container = [
            machine,
            ("proc/self/cgroup", "5:cpu:/docker/1\n4:memory:/docker/1\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "600\n"),
        ];
        assert_eq!(cap_with(&old_container), Some(600));
    }
}
