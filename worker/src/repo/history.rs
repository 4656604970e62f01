//! Questions about a commit and what led to it.

use outrider_paper::ArxivId;
use outrider_proto::bad_input;

use super::Checkout;
use super::git::Git;
use crate::blocking;
use crate::halt::Halt;

pub const PAPER_TRAILER: &str = "Outrider-Paper";
const MAX_SUSPECTS: usize = 500;
const MAX_LISTED: usize = 60;
/// Files that go by their folder's name.
const UNNAMED: [&str; 4] = ["__init__", "index", "lib", "mod"];

impl Checkout {
    /// Without the work tree, which may not be there yet.
    fn ask(&self, subcommand: &'static str) -> Git {
        Git::new(self.git_dir(), &[], subcommand).with(|git| git.env("GIT_LITERAL_PATHSPECS", "1"))
    }

    /// The papers that Outrider's commits name. A squash merge may have moved or indented the trailer.
    pub async fn landed_papers(&self, commit: &str) -> Result<Vec<ArxivId>, Halt> {
        let trailer = format!("{PAPER_TRAILER}: ");
        let log =
            self.ask("log")
                .args(["--format=%B", "--fixed-strings", "--grep", &trailer, commit]);
        let messages = log.text().await?;
        let named = messages
            .lines()
            .filter_map(|line| line.trim().strip_prefix(&trailer));
        Ok(named.filter_map(|id| id.parse().ok()).collect())
    }

    /// Whether `commit` has a file at `path`, with `word` in it.
    pub async fn holds(&self, commit: &str, path: &str, word: Option<&str>) -> bool {
        let file = format!("{commit}:{path}");
        let question = match word {
            Some(word) => self.ask("grep").args(["-qwF", "-e", word, &file]),
            None => self.ask("cat-file").args(["-e", &file]),
        };
        question.run().await.is_ok()
    }

    /// What `path` imports and what imports it, as text.
    pub async fn imports_around(&self, commit: &str, path: &str) -> Result<String, Halt> {
        let path = path
            .trim_start_matches("/workspace/")
            .trim_start_matches("./")
            .to_owned();
        if !self.holds(commit, &path, None).await {
            return Err(bad_input!("There is no such file. Give its path from the root.").into());
        }
        let mut names = path
            .rsplit('/')
            .map(|name| name.split('.').next().unwrap_or(name));
        let (stem, folder) = (names.next().unwrap_or_default(), names.next());
        let goes_by_folder = UNNAMED.contains(&stem) || path.ends_with(".go");
        let name = folder.filter(|_| goes_by_folder).unwrap_or(stem);
        // Git fails when nothing matches.
        let mentions = self
            .ask("grep")
            .args(["-lzwFI", "-e", name, commit])
            .text()
            .await;
        let mentions = mentions.unwrap_or_default();
        let files = mentions
            .split('\0')
            .filter_map(|found| found.split_once(':'));
        let suspects: Vec<_> = files
            .map(|(_, path)| path.to_owned())
            .take(MAX_SUSPECTS)
            .collect();

        let (git_dir, commit) = (self.git_dir().to_owned(), commit.to_owned());
        let found = blocking(move || {
            let mut tree = outrider_gates::Change::read(&git_dir, &commit, &commit)?;
            outrider_gates::imports_around(&mut tree, &path, &suspects)
        });
        let found = found.await.map_err(anyhow::Error::from)?;
        let list = |paths: Vec<String>| {
            format!(
                "({}):\n{}",
                paths.len(),
                paths[..paths.len().min(MAX_LISTED)].join("\n")
            )
        };
        Ok(format!(
            "It imports {}\n\nIt is imported by {}",
            list(found.imported.into_iter().collect()),
            list(found.importers)
        ))
    }
}
