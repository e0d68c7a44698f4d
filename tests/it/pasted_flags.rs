//! A real GCC with flags from a build log: the project stays unchanged, and the code is that of the user's command.

use std::fs;
use std::path::Path;
use std::process::Command;

use dumpview::driver::{self, CompileRequest, CompilerChoice, DumpProfile};
use tempfile::TempDir;

use crate::driving::{create_project, read_manifest, read_tree, write_files};
use crate::support::{build_command, find_files, has_gcc, run_command, run_dumpview};

/// Runs a shell command of the user's build, and returns its standard output.
fn run_shell(directory: &Path, script: &str) -> String {
    let output = Command::new("sh").args(["-c", script]).current_dir(directory).output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8_lossy_owned(output.stdout)
}

/// Runs `compile` with `arguments` into a new directory, and asserts that `project` is unchanged.
#[track_caller]
fn compile_without_side_effects(project: &Path, arguments: &str) -> TempDir {
    let (tree, output) = (read_tree(project), TempDir::new().unwrap());
    run_dumpview(project, &format!("compile -o '{}' {arguments}", output.path().display())).expect_success();
    assert!(read_tree(project) == tree, "{arguments} changed the project: {:?}", read_tree(project).keys());
    assert_eq!(find_files(output.path(), "r.expand").len(), 1, "{arguments}");
    output
}

fn read_assembly(output: &TempDir) -> String {
    fs::read_to_string(&find_files(output.path(), ".s")[0]).unwrap()
}

#[test]
fn options_that_write_files_leave_the_project_unchanged() {
    if !has_gcc("gcc") {
        return;
    }
    let project = create_project();
    write_files(&project, &[("a.o", "object"), ("a.d", "rule"), ("a.gcda", "counts"), ("flags.rsp", "-oa.o -MD")]);
    let expected = run_shell(project.path(), "gcc -O2 -dp -S a.c -o -");
    for flags in [
        "-c -oa.o -MD -MF a.d -MT a.o -Wp,-MMD,.a.o.d @flags.rsp",
        "--output=a.o -save-temps=cwd -dumpdir ./ -dumpbase x -fstack-usage -aux-info protos -time=times",
        "-fdump-tree-optimized=dump -fdump-rtl-expand=dump -fopt-info-all=info -fdump-ada-spec -fcompare-debug",
        "-E -M -fsyntax-only -Wa,-adhln=listing -Xassembler -mrelax-relocations=no -fdiagnostics-format=sarif-file",
    ] {
        let output = compile_without_side_effects(project.path(), &format!("a.c --cc gcc -- {flags}"));
        assert_eq!(read_assembly(&output), expected, "{flags}");
    }
    for arguments in
        ["'ccache gcc -MD -o a.o'", "gcc -- --coverage -frandom-seed=1", "gcc -- -g -gsplit-dwarf -ftest-coverage"]
    {
        compile_without_side_effects(project.path(), &format!("a.c --cc {arguments}"));
    }
}

#[test]
fn dependency_variables_in_the_environment_write_nothing() {
    if !has_gcc("gcc") {
        return;
    }
    let project = create_project();
    let mut command = build_command(project.path());
    command
        .args(["functions", "a.c", "--cc", "gcc"])
        .env("DEPENDENCIES_OUTPUT", "a.d")
        .env("SUNPRO_DEPENDENCIES", "b.d");
    run_command(command, b"").expect_success();
    assert_eq!(read_tree(project.path()).len(), 1);
}

#[test]
fn whole_pasted_command_keeps_its_directory_level_and_file_name() {
    if !has_gcc("gcc") {
        return;
    }
    let project = TempDir::new().unwrap();
    let source = "#include <config.h>\nconst char *get_name(void) { return __FILE__ + OFFSET; }\n";
    write_files(&project, &[("src/a.c", source), ("build/config.h", "#define OFFSET 1\n")]);
    let line = "cd build && gcc -I. -MD -o a.o -c ../src/a.c";
    let output = compile_without_side_effects(project.path(), &format!("src/a.c --cc gcc -- {line}"));
    assert_eq!(read_assembly(&output), run_shell(project.path(), "cd build && gcc -I. -dp -S ../src/a.c -o -"));
}

#[test]
fn target_options_in_a_response_file_reach_the_probe() {
    if !has_gcc("gcc") {
        return;
    }
    let project = create_project();
    for (option, is_signed) in [("-fsigned-char", true), ("-funsigned-char", false)] {
        write_files(&project, &[("outer", "@inner"), ("inner", option)]);
        let output = compile_without_side_effects(project.path(), "a.c --cc gcc -- @outer");
        assert_eq!(read_manifest(output.path(), "a.c").target.unwrap().char_signed, is_signed);
    }
}

#[test]
fn kbuild_command_passes_the_probe() {
    if !has_gcc("aarch64-linux-gnu-gcc-12") {
        return;
    }
    // The large code model is an error with the default -fPIE.
    let flags = "-Wp,-MMD,.a.o.d -nostdinc -fno-PIE -mcmodel=large -O2 -c -o a.o a.c ; objtool check a.o";
    compile_without_side_effects(create_project().path(), &format!("a.c --cc aarch64-linux-gnu-gcc-12 -- {flags}"));
}

#[test]
fn lto_flags_and_header_inputs_still_generate_code() {
    if !has_gcc("gcc") {
        return;
    }
    let project = create_project();
    fs::copy(project.path().join("a.c"), project.path().join("a.h")).unwrap();
    for arguments in ["a.h --cc gcc", "a.c --cc gcc -- -flto=auto -fno-fat-lto-objects"] {
        assert!(read_assembly(&compile_without_side_effects(project.path(), arguments)).contains("tenth:"));
    }
}

#[test]
fn profile_feedback_generates_the_same_code_for_static_functions() {
    if !has_gcc("gcc") {
        return;
    }
    let source = "static __attribute__((noinline)) unsigned divide(unsigned a, unsigned b) { return a / b; }\n\
        int main(void) { volatile unsigned sum = 0, b = 7; for (int i = 0; i < 9999; i++) sum += divide(i, b); }\n";
    for profile_directory in ["", "=profiles"] {
        let project = TempDir::new().unwrap();
        write_files(&project, &[("a.c", source), ("obj/.keep", "")]);
        let generate = format!("gcc -O2 -fprofile-generate{profile_directory}");
        run_shell(project.path(), &format!("{generate} -c a.c -o obj/a.c.o && {generate} obj/a.c.o && ./a.out"));
        let flags = format!("-O2 -fprofile-use{profile_directory} -Werror=missing-profile -fstack-usage");
        let output = compile_without_side_effects(project.path(), &format!("a.c --cc gcc -- {flags} -c -o obj/a.c.o"));

        let script = format!("gcc {flags} -dp -S -fdump-tree-all -fdump-rtl-all a.c -o obj/a.c.s && cat obj/a.c.s");
        assert_eq!(read_assembly(&output), run_shell(project.path(), &script));
        let is_report =
            |suffix: &str| ["-raw", ".statistics", ".inline", "debug"].iter().any(|name| suffix.ends_with(name));
        let list_dump_suffixes = |directory: &Path| -> Vec<String> {
            let names = find_files(directory, "").into_iter().map(|path| path.to_string_lossy().into_owned());
            let suffixes = names.filter_map(|name| Some(name.rsplit_once(".c.")?.1.to_owned()));
            suffixes.filter(|suffix| suffix.starts_with(char::is_numeric) && !is_report(suffix)).collect()
        };
        assert_eq!(list_dump_suffixes(output.path()), list_dump_suffixes(&project.path().join("obj")));
    }
}

#[test]
fn instrumented_code_names_the_users_profile() {
    if !has_gcc("gcc") {
        return;
    }
    let project = create_project();
    let output = compile_without_side_effects(project.path(), "a.c --cc gcc -- --coverage -c -o obj/b.o");
    let profile = project.path().canonicalize().unwrap().join("obj/b.gcda");
    assert!(read_assembly(&output).contains(profile.to_str().unwrap()));
}

#[test]
fn fortran_modules_are_read_from_the_project_and_never_written_to_it() {
    if !has_gcc("gfortran-12") {
        return;
    }
    let define_module =
        |name: &str, value: u32| format!("module {name}\ninteger, parameter :: {name}_value = {value}\nend\n");
    let function = "integer function total()\nuse own\nuse other\ntotal = own_value + other_value\nend\n";
    for flags in ["", "-J modules"] {
        let project = TempDir::new().unwrap();
        let old_source = define_module("own", 1) + &define_module("other", 40_000);
        let new_source = define_module("own", 321) + function;
        write_files(&project, &[("old.f90", &old_source), ("a.f90", &new_source), ("modules/.keep", "")]);
        run_shell(project.path(), &format!("gfortran-12 -fsyntax-only old.f90 {flags}"));
        let output = compile_without_side_effects(project.path(), &format!("a.f90 --cc gfortran-12 -- {flags}"));
        assert!(fs::read_to_string(&find_files(output.path(), "t.optimized")[0]).unwrap().contains("return 40321;"));
    }
}

#[test]
fn d_output_options_leave_the_project_unchanged() {
    // CI installs no D compiler.
    if Command::new("gdc-12").arg("--version").output().is_err() {
        return;
    }
    let project = TempDir::new().unwrap();
    let source = "module a; /** Doc. */ int divide(int x) { return x / mixin(import(\"divisor\")); }\n";
    write_files(&project, &[("a.d", source), ("a.di", "interface"), ("a.json", "{}"), ("views/divisor", "7")]);
    let flags = "-J views -H -Hf a.di -Hd headers --trace-inc -X -Xf a.json -fdoc -fdoc-dir=doc -fsave-mixins=mixins \
        -fdump-c++-spec=a.h -MD -Dddoc -Dfa.html";
    compile_without_side_effects(project.path(), &format!("a.d --cc gdc-12 -- {flags}"));
}

#[test]
#[cfg(target_os = "linux")]
fn coverage_accepts_an_output_directory_that_is_not_utf_8() {
    if !has_gcc("gcc") {
        return;
    }
    let project = create_project();
    let name: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(b"o\xe9 \"\\");
    let mut command = build_command(project.path());
    command.args(["compile", "a.c", "-o"]).arg(name).args(["--cc", "gcc", "--", "--coverage", "-c", "-o", "a.o"]);
    run_command(command, b"").expect_success();
    assert_eq!(find_files(&project.path().join(name), "r.expand").len(), 1);
    assert_eq!(fs::read_dir(&project).unwrap().count(), 2);
}

#[test]
fn cxx_module_cache_is_read_and_never_written() {
    if !has_gcc("g++-12") {
        return;
    }
    for mapper in ["", "-fmodule-mapper=modules.map"] {
        let project = TempDir::new().unwrap();
        let files = [
            ("base.cc", "export module base;\nexport int get_base() { return 7; }\n"),
            ("a.cc", "export module a;\nimport base;\nexport int get_value() { return get_base(); }\n"),
            ("modules.map", "$root .\nbase base.gcm\na a.gcm\n"),
        ];
        write_files(&project, &files);
        let flags = format!("-std=c++20 -fmodules-ts {mapper}");
        run_shell(project.path(), &format!("g++-12 {flags} -c base.cc a.cc"));
        compile_without_side_effects(project.path(), &format!("a.cc --cc g++-12 -- {flags}"));
        let message = run_dumpview(&project, "functions a.cc --cc g++-12 -- -fmodule-mapper='|server'").expect_error();
        assert!(message.contains("is not a mapping file"), "{message}");
    }
}

#[test]
fn dependencies_include_system_directories_and_missing_headers() {
    if !has_gcc("gcc") {
        return;
    }
    let (project, output) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    write_files(&project, &[("src/a.c", "#include <vendor.h>\n#include \"new.h\"\n"), ("sdk/vendor.h", "int x;\n")]);
    let compile = || {
        driver::compile_source(&CompileRequest {
            source: &project.path().join("src/a.c"),
            compiler: &CompilerChoice::Gcc { command: "gcc".to_owned() },
            flags: &[
                "-isystem".into(),
                project.path().join("sdk").into(),
                "-I".into(),
                project.path().join("gen").into(),
            ],
            dump_profile: &DumpProfile::COMPLETE,
            output_directory: output.path(),
            is_cancelled: &|| false,
        })
        .unwrap()
    };
    let failed = compile();
    assert!(failed.manifest.failed);
    for path in ["sdk/vendor.h", "src/new.h", "gen/new.h"] {
        assert!(failed.dependencies.contains(&project.path().join(path)), "{path}: {:?}", failed.dependencies);
    }
    write_files(&project, &[("gen/new.h", "")]);
    let succeeded = compile();
    assert!(!succeeded.manifest.failed && succeeded.dependencies.contains(&project.path().join("sdk/vendor.h")));
}
