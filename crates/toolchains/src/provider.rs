//! Answers a request for a tool: from the store if it can, and else from the channel.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use url::Url;

use crate::channel::Channel;
use crate::error::{Result, ToolchainError, blocking};
use crate::index::Index;
use crate::install::install;
use crate::requests::{Request, Resolution, toolchain_id};
use crate::solve::{Solution, solve};
use crate::store::Store;
use crate::tool::{Source, Tool};
use crate::toolchain::Toolchain;
use crate::tools::{self, PYTHON};
use crate::wanted::Wanted;

/// The Python that runs a tool such as Poetry when the job has none that will.
const PYTHON_FOR_TOOLS: &str = "3.12";
/// The most characters of a bad request that an error quotes.
const MAX_QUOTED_CHARS: usize = 80;

/// What the operator chooses about toolchains.
#[derive(Clone)]
pub struct Settings {
    /// The folder that holds everything. Workers on one host may share it.
    pub store: PathBuf,
    /// The address of a mirror of the conda-forge channel.
    pub mirror: Option<Url>,
    /// The size past which toolchains that nobody holds are removed.
    pub max_bytes: u64,
}

impl fmt::Debug for Settings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Settings")
            .field("store", &self.store)
            .field("mirror", &self.mirror.as_ref().map(Url::host_str))
            .field("max_bytes", &self.max_bytes)
            .finish()
    }
}

/// The store of toolchains, and the channel that fills it.
#[derive(Clone)]
pub struct Toolchains {
    store: Store,
    channel: Arc<Channel>,
}

impl Toolchains {
    /// Makes the store's folders. It uses no network.
    pub fn new(settings: Settings) -> Result<Self> {
        let channel = Arc::new(Channel::new(settings.mirror, &settings.store)?);
        Ok(Self { store: Store::create(&settings.store, settings.max_bytes)?, channel })
    }

    /// Gives the folder to show at [`STORE_INSIDE`](crate::STORE_INSIDE). It holds finished toolchains only.
    pub fn folder(&self) -> PathBuf {
        self.store.finished()
    }

    /// Provides a tool at a version as CI writes it, or at the nearest that can be had.
    /// No version means the newest stable.
    pub async fn provide(&self, tool: &str, version: Option<&str>) -> Result<Toolchain> {
        let quoted = |text: &str| text.chars().take(MAX_QUOTED_CHARS).collect();
        let tool = tools::find(tool).ok_or_else(|| ToolchainError::UnknownTool { tool: quoted(tool) })?;
        let version = version.unwrap_or_default().trim_start_matches('\u{feff}').trim();
        let parse = |tool: &Tool, version| {
            Wanted::parse(tool.numbering, version)
                .ok_or_else(|| ToolchainError::BadVersion { tool: tool.name, version: quoted(version) })
        };
        let wanted = parse(tool, version)?;

        let (mut toolchain, stands_in) = if tool.source == Source::Pip {
            let (python, _) =
                self.answer(&PYTHON, PYTHON_FOR_TOOLS, &parse(&PYTHON, PYTHON_FOR_TOOLS)?).await?;
            (Toolchain::from_pip(tool, &wanted, python), wanted.unobtainable)
        } else {
            self.answer(tool, version, &wanted).await?
        };
        let mut manner = "";
        if tool.name == "rust" && version.starts_with("nightly") {
            toolchain.variables.push(("RUSTC_BOOTSTRAP".to_owned(), "1".to_owned()));
            manner = ", with unstable features allowed";
        }
        toolchain.substitution = stands_in.then(|| {
            let asked = if version.is_empty() { "latest".to_owned() } else { quoted(version) };
            format!(
                "{0} {asked} could not be had, so {0} {1} stood in{manner}.",
                tool.name, toolchain.version
            )
        });
        Ok(toolchain)
    }

    /// Gives the toolchain for a request, and whether it is a stand-in.
    async fn answer(&self, tool: &'static Tool, version: &str, wanted: &Wanted) -> Result<(Toolchain, bool)> {
        let request = Request::new(&self.store, tool, version);
        let remembered = match request.answer() {
            Some(answer) => self.recall(tool, wanted, &answer).await?.map(|found| (answer, found)),
            None => None,
        };
        let (answer, found) = match remembered {
            Some((_, found)) if request.is_recent() => return Ok(found),
            Some(old) => self.fetch(tool, wanted).await.unwrap_or_else(|error| {
                tracing::warn!(%error, tool = tool.name, "keeping the toolchain that answered this request before");
                old
            }),
            None => self.fetch(tool, wanted).await?,
        };
        request.remember(&answer)?;
        Ok(found)
    }

    /// Gives the toolchain of an earlier answer, unless it has been evicted.
    async fn recall(
        &self,
        tool: &Tool,
        wanted: &Wanted,
        answer: &Resolution,
    ) -> Result<Option<(Toolchain, bool)>> {
        let Resolution::Stored { version, stands_in } = answer else {
            return Ok(Some((Toolchain::from_npm(tool, wanted), false)));
        };
        let id = toolchain_id(tool, version);
        let hold = Arc::new(self.store.hold(&id).await?);
        Ok(self.store.has(&id).then(|| (Toolchain::stored(tool, version, hold), *stands_in)))
    }

    async fn fetch(&self, tool: &'static Tool, wanted: &Wanted) -> Result<(Resolution, (Toolchain, bool))> {
        let (index, to_solve) = (Index::open(&self.store, &self.channel).await?, wanted.clone());
        let Some(Solution { version, stands_in, packages }) =
            blocking(move || solve(&index, tool, &to_solve)).await?
        else {
            return Ok((Resolution::LeftToNpm, (Toolchain::from_npm(tool, wanted), false)));
        };
        let hold = install(&self.store, &self.channel, tool, toolchain_id(tool, &version), packages).await?;
        let toolchain = Toolchain::stored(tool, &version, hold);
        Ok((Resolution::Stored { version, stands_in }, (toolchain, stands_in)))
    }
}
