//! `BASE.dumpview.json`: how a unit was compiled, and which files that compilation wrote.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Component, Path};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use crate::target::DataLayout;
use crate::text::SourceFile;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CompilationManifest {
    pub version: u32,
    /// Such as `GCC 12.2.0`.
    pub compiler: String,
    /// The target triple, such as `i686-linux-gnu`.
    pub machine: String,
    /// The argument vector that wrote the dumps.
    pub command: Vec<String>,
    /// The user's flags that affect code generation, including the optimization level.
    pub flags: Vec<String>,
    /// The compiler's working directory. Source locations are relative to it.
    pub directory: String,
    /// The source file, spelled as in `command`.
    pub source: String,
    /// The source file relative to the manifest's directory, which identifies it after the tree has moved.
    pub relative_source: Option<String>,
    pub target: Option<DataLayout>,
    /// Such as `tree:ccp1` and `rtl:pre`, in execution order.
    pub pass_order: Vec<String>,
    /// Those of `pass_order` whose dumps were not requested. `dumpview compile` omits none.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub omitted_passes: BTreeSet<String>,
    /// The name of the assembly file.
    pub assembly: Option<String>,
    /// The name of the file with the static data of an unoptimized compilation.
    pub initial_values: Option<String>,
    /// The name of the file with the size of each function.
    pub sizes: Option<String>,
    /// The built-in compiler's machine description, which several units may share.
    pub description: Option<DescriptionFile>,
    /// Whether the compiler reported failure.
    pub failed: bool,
    /// The compiler's errors and warnings.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub diagnostics: String,
    /// Every file that the compilation wrote, except the manifest. Empty in version 1.
    pub files: Vec<OutputFile>,
    /// Maps each source or header, as the compiler spelled it, to the name of its snapshot. Empty in version 1.
    pub sources: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DescriptionFile {
    pub name: String,
    pub hash: String,
}

/// A file in the manifest's directory, as it was written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputFile {
    pub name: String,
    pub size: u64,
    /// The 64-bit XXH3 hash of the contents, in hexadecimal.
    pub hash: String,
}

impl CompilationManifest {
    pub const VERSION: u32 = 2;
    pub const SUFFIX: &str = ".dumpview.json";
    pub(super) const BUILT_IN_COMPILER: &str = "built-in";

    pub fn is_from_built_in_compiler(&self) -> bool {
        self.compiler == Self::BUILT_IN_COMPILER
    }

    /// The compiler's major version. `None` for the built-in compiler.
    pub fn find_gcc_release(&self) -> Option<u32> {
        self.compiler.strip_prefix("GCC ")?.split('.').next()?.parse().ok()
    }

    /// Reads any version up to `VERSION`. Every file name in the result is a single path component.
    pub fn read(path: &Path) -> io::Result<CompilationManifest> {
        let value: serde_json::Value = serde_json::from_str(SourceFile::read(path)?.text())?;
        match value["version"].as_u64() {
            None | Some(0) => return Err(io::Error::other("it states no version")),
            Some(version) if version > u64::from(Self::VERSION) => {
                return Err(io::Error::other(format!("its format is version {version}; update dumpview")));
            }
            Some(_) => {}
        }
        let mut manifest: CompilationManifest = serde_json::from_value(value)?;
        manifest.files.retain(|file| is_file_name(&file.name));
        manifest.sources.retain(|_, name| is_file_name(name));
        manifest.assembly.take_if(|name| !is_file_name(name));
        manifest.initial_values.take_if(|name| !is_file_name(name));
        manifest.sizes.take_if(|name| !is_file_name(name));
        manifest.description.take_if(|description| !is_file_name(&description.name));
        Ok(manifest)
    }

    /// Whether `files` and `sources` were recorded.
    pub fn has_file_list(&self) -> bool {
        self.version >= 2
    }

    pub fn has_dumps(&self) -> bool {
        let is_dump = |file: &OutputFile| {
            Some(&file.name) != self.assembly.as_ref() && !self.sources.values().contains(&file.name)
        };
        self.files.iter().any(|file| file.size > 0 && is_dump(file))
    }

    pub fn find_file(&self, name: &str) -> Option<&OutputFile> {
        self.files.iter().find(|file| file.name == name)
    }

    /// Finds the snapshot of the source that a dump location spells as `spelled_path`. `./a.h` equals `a.h`.
    pub fn find_snapshot(&self, spelled_path: &str) -> Option<&OutputFile> {
        let iter_components = |path| Path::new(path).components().filter(|part| *part != Component::CurDir);
        let (_, name) =
            self.sources.iter().find(|(path, _)| iter_components(path.as_str()).eq(iter_components(spelled_path)))?;
        self.find_file(name)
    }
}

impl OutputFile {
    /// Hashes the file at `path` in chunks, since one dump can be gigabytes long.
    pub fn from_path(name: String, path: &Path) -> io::Result<OutputFile> {
        let mut reader = BufReader::with_capacity(64 << 10, File::open(path)?);
        let (mut hasher, mut size) = (Xxh3Default::new(), 0);
        while let chunk @ [_, ..] = reader.fill_buf()? {
            let chunk_length = chunk.len();
            hasher.update(chunk);
            reader.consume(chunk_length);
            size += chunk_length as u64;
        }
        Ok(OutputFile::new(name, size, hasher.digest()))
    }

    pub fn from_text(name: String, text: &str) -> OutputFile {
        OutputFile::new(name, text.len() as u64, xxh3_64(text.as_bytes()))
    }

    fn new(name: String, size: u64, hash: u64) -> OutputFile {
        OutputFile { name, size, hash: format!("{hash:016x}") }
    }

    /// Whether `directory` has a regular file with this name, size and hash. Reads the whole file.
    pub fn is_unchanged_in(&self, directory: &Path) -> bool {
        let path = directory.join(&self.name);
        path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() == self.size)
            && OutputFile::from_path(self.name.clone(), &path).is_ok_and(|current| current == *self)
    }
}

fn is_file_name(name: &str) -> bool {
    Path::new(name).file_name().is_some_and(|file_name| file_name == name)
}
