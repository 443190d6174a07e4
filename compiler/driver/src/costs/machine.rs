//! What a machine has to compile with.

use std::path::Path;

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub threads: usize,
    /// `None` where the system does not say, as all but Linux.
    pub free_bytes: Option<u64>,
}

impl Machine {
    /// Its memory is what is free, within the limits of this process and of its control groups.
    pub fn this() -> Self {
        let read = |path: &Path| std::fs::read_to_string(path).unwrap_or_default();
        Self {
            threads: rayon::current_num_threads(),
            free_bytes: free_bytes(&read),
        }
    }
}

fn free_bytes(read: &dyn Fn(&Path) -> String) -> Option<u64> {
    let after = |text: &str, label: &str| -> Option<u64> {
        let rest = text.lines().find_map(|it| it.strip_prefix(label))?;
        rest.split_whitespace().next()?.parse().ok()
    };
    let [memory, limits, groups] =
        ["/proc/meminfo", "/proc/self/limits", "/proc/self/cgroup"].map(|it| read(it.as_ref()));
    let swap = after(&memory, "SwapFree:").unwrap_or(0);
    let free = after(&memory, "MemAvailable:").map(|it| (it + swap).saturating_mul(1024));
    // These also count what an allocator reserves and never touches.
    let of_process =
        ["Max address space", "Max data size"].map(|it| Some(after(&limits, it)? / 3 * 2));
    let group = groups.lines().find_map(|it| it.strip_prefix("0::/"));
    let of_groups = Path::new(group.unwrap_or_default())
        .ancestors()
        .map(|group| {
            let file = Path::new("/sys/fs/cgroup").join(group).join("memory.max");
            after(&read(&file), "").map(|it| it.saturating_add(swap * 1024))
        });
    of_groups.chain(of_process).chain([free]).flatten().min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_limit_counts() {
        let free = |address_space: &str, parent_group: &str| {
            free_bytes(&|path| match path.to_str().unwrap() {
                "/proc/meminfo" => "MemAvailable:   8 kB\nSwapFree:  0 kB\n".into(),
                "/proc/self/limits" => {
                    format!("Max address space  {address_space}  unlimited  bytes\n")
                }
                "/proc/self/cgroup" => "0::/system.slice/a.service\n".into(),
                "/sys/fs/cgroup/system.slice/memory.max" => parent_group.into(),
                _ => String::new(),
            })
        };
        assert_eq!(free("unlimited", "max\n"), Some(8192));
        assert_eq!(free("7500", "max\n"), Some(5000));
        assert_eq!(free("7500", "4000\n"), Some(4000));
        assert_eq!(free_bytes(&|_| String::new()), None);
    }
}
