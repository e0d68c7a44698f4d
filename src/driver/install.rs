//! Moves a staged compilation into the output directory, replacing only the unit's own unchanged files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::cleanup::run_uninterrupted;
use super::compilation::{Staging, split_extension};
use super::dump_files::{DumpSuffix, list_file_names};
use super::manifest::{CompilationManifest, OutputFile};
use super::previous_output::{PreviousOutput, SourceIdentity, get_manifest_name, iter_numbered_names};

/// Installs the staged files and updates `manifest` with their final names. Returns whether the previous output was
/// kept instead, which happens when it is from a successful compilation and this one failed.
///
/// The staged files that `manifest` already lists are not read again.
pub fn install_output(
    staging: &Staging,
    source: &Path,
    directory: &Path,
    manifest: &mut CompilationManifest,
) -> io::Result<bool> {
    let hashed_files = std::mem::take(&mut manifest.files);
    let hash_file = |name: String| match hashed_files.iter().rfind(|file| file.name == name) {
        Some(file) => Ok(file.clone()),
        None => OutputFile::from_path(name.clone(), &staging.output_directory.join(name)),
    };
    let staged_files =
        list_file_names(&staging.output_directory)?.into_iter().map(hash_file).collect::<io::Result<Vec<_>>>()?;
    let source = SourceIdentity::new(source, directory)?;

    // Serializes concurrent installations. Some network file systems cannot lock a directory.
    let _lock = File::open(directory).and_then(|handle| handle.lock().map(|()| handle));
    let previous = PreviousOutput::find(directory, &staging.base, &source)?;
    let keeps_previous = manifest.failed && previous.is_successful(directory)?;
    let mut plan = InstallationPlan {
        staging,
        directory,
        base: &previous.base,
        obsolete_names: previous.list_replaceable_files(directory)?,
        installed_names: BTreeMap::new(),
        moves: Vec::new(),
    };
    for file in staged_files {
        plan.add_file(file, manifest);
    }
    plan.update_names(manifest);
    manifest.relative_source = source.relative_path;
    if !keeps_previous && (manifest.has_dumps() || !manifest.failed) {
        plan.execute(manifest)?;
    }
    Ok(keeps_previous)
}

struct InstallationPlan<'a> {
    staging: &'a Staging,
    directory: &'a Path,
    /// The unit's base name in `directory`.
    base: &'a str,
    /// The replaceable files that no staged file has taken over.
    obsolete_names: BTreeSet<String>,
    /// Maps the name of each staged file to its name in `directory`.
    installed_names: BTreeMap<String, String>,
    /// The staged files that must be moved.
    moves: Vec<String>,
}

impl InstallationPlan<'_> {
    fn add_file(&mut self, staged_file: OutputFile, manifest: &mut CompilationManifest) {
        let description = manifest.description.as_mut().filter(|description| description.name == staged_file.name);
        let is_description = description.map(|description| description.hash = staged_file.hash.clone()).is_some();
        let with_name = |name: &str| OutputFile { name: name.to_owned(), ..staged_file.clone() };
        let is_free = |name: &str| self.directory.join(name).symlink_metadata().is_err();
        // Units share a machine description, and rewriting it would trigger `--watch`.
        let is_reusable = |name: &str| is_description && with_name(name).is_unchanged_in(self.directory);
        let is_usable = |name: &String| is_free(name) || self.obsolete_names.contains(name) || is_reusable(name);
        let name = self.find_name(&staged_file.name, is_description, is_usable);

        let is_reused = is_reusable(&name);
        if self.obsolete_names.remove(&name) || !is_reused {
            manifest.files.push(with_name(&name));
        }
        if !is_reused {
            self.moves.push(staged_file.name.clone());
        }
        self.installed_names.insert(staged_file.name, name);
    }

    /// Finds the first name for a staged file that `is_usable` accepts.
    fn find_name(&self, staged_name: &str, is_description: bool, is_usable: impl Fn(&String) -> bool) -> String {
        let base = self.base;
        let preferred_name = match staged_name.strip_prefix(split_extension(&self.staging.base).0) {
            Some(suffix) if !is_description => format!("{}{suffix}", split_extension(base).0),
            _ => staged_name.to_owned(),
        };
        let name = if is_usable(&preferred_name) {
            Some(preferred_name)
        } else if let Some(suffix) = DumpSuffix::parse(&preferred_name, base) {
            // Leading zeros change the name and keep the pass number.
            (4..).map(|digit_count| suffix.format_file_name(base, digit_count)).find(is_usable)
        } else {
            let fallback_name = match staged_name {
                _ if is_description => format!("{base}.{staged_name}"),
                _ if staged_name == self.staging.get_assembly_name() => format!("{base}.s"),
                _ => preferred_name,
            };
            [fallback_name.clone()].into_iter().chain(iter_numbered_names(&fallback_name)).find(is_usable)
        };
        name.unwrap_or_default()
    }

    fn update_names(&self, manifest: &mut CompilationManifest) {
        let find_installed_name = |name: &str| self.installed_names.get(name).cloned();
        manifest.assembly = manifest.assembly.as_deref().and_then(find_installed_name);
        manifest.initial_values = manifest.initial_values.as_deref().and_then(find_installed_name);
        manifest.sizes = manifest.sizes.as_deref().and_then(find_installed_name);
        let description_name = manifest.description.as_mut().map(|description| &mut description.name);
        for name in manifest.sources.values_mut().chain(description_name) {
            *name = find_installed_name(name).unwrap_or_default();
        }
        // The recorded command writes directly to the output directory.
        let is_elsewhere = !std::env::current_dir().is_ok_and(|current| current == Path::new(&manifest.directory));
        let directory = std::path::absolute(self.directory)
            .ok()
            .filter(|_| is_elsewhere)
            .unwrap_or_else(|| self.directory.to_owned());
        let staging_directory = self.staging.output_directory.to_string_lossy();
        for argument in &mut manifest.command {
            if let Ok(name) = Path::new(argument).strip_prefix(&*staging_directory) {
                let name = name.to_string_lossy();
                let name = if name == self.staging.base {
                    self.base.to_owned()
                } else {
                    find_installed_name(&name).unwrap_or(name.into_owned())
                };
                *argument = directory.join(name).to_string_lossy().into_owned();
            }
        }
    }

    fn execute(&self, manifest: &CompilationManifest) -> io::Result<()> {
        let staged_manifest = self.staging.work_directory.join("manifest");
        fs::write(&staged_manifest, serde_json::to_string_pretty(manifest)? + "\n")?;
        run_uninterrupted(|| {
            self.obsolete_names.iter().try_for_each(|name| fs::remove_file(self.directory.join(name)))?;
            for name in &self.moves {
                fs::rename(self.staging.output_directory.join(name), self.directory.join(&self.installed_names[name]))?;
            }
            fs::rename(staged_manifest, self.directory.join(get_manifest_name(self.base)))
        })
    }
}
