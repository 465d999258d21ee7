//! Where an audit goes: standard output and each `--report`.

use std::{
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};

use super::output::OutputFile;
use crate::report::json;

/// A format of an audit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Sarif,
    Github,
    #[value(skip)]
    Html,
}

/// One output, in one format.
pub struct Destination {
    pub format: Format,
    pub sink: Sink,
    pub json: json::Document,
}

/// What takes a destination's bytes.
pub enum Sink {
    File(PathBuf, OutputFile),
    Stdout {
        out: BufWriter<Box<dyn Write>>,
        /// Whether the work goes on once the reader has gone away.
        optional: bool,
    },
}

impl Destination {
    /// The report at `path`, which must be none of `inputs`.
    pub fn file(path: &Path, inputs: &[PathBuf]) -> anyhow::Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let format = match extension.to_str() {
            Some("html" | "htm") => Format::Html,
            Some("md" | "markdown") => Format::Markdown,
            Some("json") => Format::Json,
            Some("sarif") => Format::Sarif,
            _ => bail!(
                "{}: a report's name must end in .html, .md, .json or .sarif",
                path.display()
            ),
        };
        Ok(Self::new(
            format,
            Sink::File(path.into(), OutputFile::create(path, inputs)?),
        ))
    }

    /// Standard output. Unless it is `optional`, a closed pipe ends the command.
    pub fn stdout(format: Format, optional: bool) -> Self {
        let out: Box<dyn Write> = match format {
            Format::Text => Box::new(anstream::stdout()),
            _ => Box::new(io::stdout()),
        };
        let out = BufWriter::with_capacity(1 << 16, out);
        Self::new(format, Sink::Stdout { out, optional })
    }

    fn new(format: Format, sink: Sink) -> Self {
        let json = json::Document::default();
        Self { format, sink, json }
    }

    pub fn is_file(&self) -> bool {
        matches!(self.sink, Sink::File(..))
    }

    /// Writes one module's JSON, if that is the format.
    pub fn add_json(&mut self, module: &[Vec<u8>]) -> anyhow::Result<()> {
        if self.format != Format::Json {
            return Ok(());
        }
        self.json
            .add(module, &mut self.sink)
            .with_context(|| self.failure())
    }

    /// What to say before the cause when writing fails.
    pub fn failure(&self) -> String {
        match &self.sink {
            Sink::File(path, _) => format!("{}: cannot write", path.display()),
            Sink::Stdout { .. } => "cannot write to standard output".into(),
        }
    }

    /// Gives a file its name, or flushes standard output.
    pub fn commit(mut self) -> anyhow::Result<()> {
        match self.sink {
            Sink::File(_, file) => file.commit(),
            Sink::Stdout { .. } => self.sink.flush().with_context(|| self.failure()),
        }
    }
}

impl Sink {
    fn attempt(&mut self, act: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        match self {
            Self::File(_, file) => act(file),
            Self::Stdout { out, optional } => match act(out) {
                Err(error) if *optional && error.kind() == io::ErrorKind::BrokenPipe => {
                    *out = BufWriter::new(Box::new(io::sink()));
                    Ok(())
                }
                result => result,
            },
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|out| out.write_all(bytes))
            .map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|out| out.flush())
    }
}
