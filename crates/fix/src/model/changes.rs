//! The change under repair as a model reads it best: which files, and then what people wrote before what tools did.

use pitcrew_logs::cut_middle;

/// The endings of the files that a tool writes, and the folders that hold such files.
const GENERATED_ENDINGS: &str =
    ".lock -lock.json -lock.yaml .lockb .lockfile go.sum .min.js .min.css .map .snap .svg .pb.go _pb2.py .po";
const GENERATED_FOLDERS: [&str; 6] =
    ["generated", "__generated__", "__snapshots__", "vendor", "dist", "node_modules"];
/// The least of a file's diff that is worth showing.
const SHORTEST_BYTES: usize = 400;

/// The diff of each file, with generated files last.
pub struct Changes(Vec<FileChange>);

struct FileChange {
    path: String,
    diff: String,
    is_generated: bool,
}

impl Changes {
    pub fn read(diff: &[u8]) -> Self {
        let diff = String::from_utf8_lossy(diff);
        let lines: Vec<_> = diff.split_inclusive('\n').collect();
        let is_from_git = diff.starts_with("diff --git ");
        let mut diffs = Vec::<String>::new();
        for (at, line) in lines.iter().enumerate() {
            let is_start = match is_from_git {
                true => line.starts_with("diff --git "),
                false => {
                    line.starts_with("--- ") && lines.get(at + 1).is_some_and(|next| next.starts_with("+++ "))
                }
            };
            match diffs.last_mut().filter(|_| !is_start) {
                Some(diff) => *diff += line,
                None => diffs.push((*line).into()),
            }
        }
        let mut files: Vec<_> = diffs.into_iter().map(FileChange::new).collect();
        files.sort_by_key(|file| file.is_generated);
        Self(files)
    }

    /// Names each file, with the lines that it gained and lost.
    pub fn list(&self) -> String {
        let line = |file: &FileChange| {
            let hunks = file.diff.lines().skip_while(|line| !line.starts_with("@@"));
            let [added, removed] =
                ['+', '-'].map(|sign| hunks.clone().filter(|line| line.starts_with(sign)).count());
            format!("{} +{added} -{removed}", file.path)
        };
        self.0.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    /// The diff in about so many bytes. Generated files get what the others leave, and of the rest the long ones are cut.
    pub fn diff(&self, mut room: usize) -> Option<String> {
        let mut order: Vec<_> = (0..self.0.len()).collect();
        order.sort_by_key(|&at| (self.0[at].is_generated, self.0[at].diff.len()));
        let (mut shown, written) =
            (vec![String::new(); order.len()], self.0.iter().filter(|file| !file.is_generated).count());
        for (done, at) in order.into_iter().enumerate() {
            let rivals = if done < written { written } else { self.0.len() } - done;
            let share = (room / rivals).max(SHORTEST_BYTES);
            if room >= share.min(self.0[at].diff.len()) {
                shown[at] = cut_middle(&self.0[at].diff, share, 0);
                room = room.saturating_sub(shown[at].len());
            }
        }
        let left_out = shown.iter().filter(|diff| diff.is_empty()).count();
        shown.extend(
            (left_out > 0).then(|| format!("[{left_out} more files are not shown. git diff has them.]")),
        );
        Some(shown.concat()).filter(|diff| !diff.is_empty())
    }
}

impl FileChange {
    fn new(diff: String) -> Self {
        let named = |start| diff.lines().take(8).find_map(|line| line.strip_prefix(start));
        let in_header = || diff.lines().next()?.rsplit(" b/").next();
        let path = named("+++ b/").or(named("--- a/")).or_else(in_header).unwrap_or_default().to_owned();
        let is_generated = GENERATED_ENDINGS.split(' ').any(|ending| path.ends_with(ending))
            || path.split('/').any(|part| GENERATED_FOLDERS.contains(&part));
        Self { path, diff, is_generated }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_file_comes_last_and_takes_no_room_from_the_source() {
        let file = |path: &str, lines| {
            format!("--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-old\n{}", "+new\n".repeat(lines))
        };
        let changes = Changes::read(
            [file("Cargo.lock", 5000), file("src/long.rs", 300), file("src/a.rs", 1)].concat().as_bytes(),
        );
        assert_eq!(changes.list(), "src/long.rs +300 -1\nsrc/a.rs +1 -1\nCargo.lock +5000 -1");
        let diff = changes.diff(3000).unwrap();
        assert!(diff.starts_with(
            &[file("src/long.rs", 300), file("src/a.rs", 1), "--- a/Cargo.lock".into()].concat()
        ));
        assert!(diff.len() < 3100);
    }
}
