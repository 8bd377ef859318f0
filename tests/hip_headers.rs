//! Has a C compiler hold latsum's declarations against HIP's own headers, whose folder `LATSUM_HIP_INCLUDE` names.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use regex::Regex;

/// The headers' pointers differ from ours only in their `const`s and in the names of opaque types.
const PRELUDE: &str = "
    #include <stddef.h>
    #include <hip/hip_runtime_api.h>
    #include <hip/hiprtc.h>
    typedef hiprtcProgram Program;
    typedef hiprtcResult Status;
    #define SAME(a, b) _Static_assert(__builtin_types_compatible_p(a, b), #a);
    #define EQUAL(a, b) _Static_assert((size_t)(a) == (size_t)(b), #a);
";

fn in_c(rust: &str) -> String {
    if let Some(target) = rust.strip_prefix("*mut ").or(rust.strip_prefix("*const ")) {
        return in_c(target) + "*";
    }
    let plain = [
        ("c_int", "int"),
        ("c_uint", "unsigned"),
        ("c_char", "char"),
        ("c_void", "void"),
        ("usize", "size_t"),
        ("u8", "char"),
    ];
    plain.into_iter().find(|&(name, _)| name == rust).map_or(rust, |(_, name)| name).into()
}

fn all<const N: usize>(pattern: &str, text: &str) -> Vec<[String; N]> {
    let found: Vec<_> = Regex::new(pattern)
        .unwrap()
        .captures_iter(text)
        .map(|found| found.extract().1.map(String::from))
        .collect();
    assert!(!found.is_empty(), "nothing is like {pattern}");
    found
}

fn functions(source: &str, prefix: &str) -> String {
    let table = &all::<1>(r"(?s)functions!\(Api \{(.*?)\n\}\);", source)[0][0];
    let declared = all(r"fn (\w+)\(([^)]*)\) -> ([^;]+);", table);
    assert_eq!(declared.len(), table.matches("fn ").count());
    let assertion = |[name, arguments, result]: [String; 3]| {
        let types: Vec<_> = arguments
            .split(',')
            .filter_map(|argument| Some(in_c(argument.split_once(':')?.1.trim())))
            .collect();
        let types = if types.is_empty() { "void".into() } else { types.join(", ") };
        format!("SAME(__typeof__({prefix}{name}), {}({types}))\n", in_c(&result))
    };
    declared.into_iter().map(assertion).collect()
}

/// C lays out a copy of each as `repr(C)` does.
fn structs(source: &str) -> String {
    let mut text = String::new();
    for [name, body] in all(r"(?s)struct (\w+) \{(.*?)\}", source) {
        let (mut members, mut places) = (String::new(), String::new());
        for [member, element, count] in all(r"(\w+): \[?(\w+);? ?(\d*)\]?,", &body) {
            members += &format!(
                "{} {member}[{}];",
                in_c(&element),
                if count.is_empty() { "1" } else { &count }
            );
            if !member.starts_with('_') {
                places += &format!(
                    "EQUAL(offsetof({name}, {member}), offsetof(struct our_{name}, {member}))\n"
                );
                places += &format!(
                    "EQUAL(sizeof((({name}*)0)->{member}), sizeof(((struct our_{name}*)0)->{member}))\n"
                );
            }
        }
        text += &format!(
            "struct our_{name} {{{members}}};\n{places}EQUAL(sizeof({name}), sizeof(struct our_{name}))\n"
        );
    }
    text
}

fn compile(assertions: &str) -> Result<(), String> {
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    fs::write(&file, [PRELUDE, assertions].concat()).unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-fsyntax-only", "-w", "-D__HIP_PLATFORM_AMD__", "-Dconst=", "-I"]);
    let output =
        cc.arg(env::var_os("LATSUM_HIP_INCLUDE").unwrap()).arg(file.path()).output().unwrap();
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}

fn assertions(api: &str, rtc: &str) -> String {
    let constants = all(r"const (\w+): \w+ = (\w+);", api)
        .into_iter()
        .map(|[name, value]| format!("EQUAL({name}, {value})\n"));
    let aliases = all(r"type (\w+) = ([^;]+);", api)
        .into_iter()
        .map(|[name, own]| format!("EQUAL(sizeof({name}), sizeof({}))\n", in_c(&own)));
    let getters = all(r#"type Get(Size|) = unsafe extern "C" fn\(Program, ([^)]+)\)"#, rtc)
        .into_iter()
        .flat_map(|[size, last]| {
            ["Code", "ProgramLog"].map(|what| {
                format!(
                    "SAME(__typeof__(hiprtcGet{what}{size}), Status(Program, {}))\n",
                    in_c(&last)
                )
            })
        });
    constants
        .chain(aliases)
        .chain(getters)
        .chain([structs(api), functions(api, "hip"), functions(rtc, "hiprtc")])
        .collect()
}

#[test]
#[ignore = "needs HIP's headers"]
fn each_function_constant_and_struct_is_as_hip_declares_it() {
    let driver = Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap()).join("../src/gpu/driver");
    let [api, rtc] =
        ["hip/api.rs", "rtc.rs"].map(|file| fs::read_to_string(driver.join(file)).unwrap());
    compile(&assertions(&api, &rtc)).unwrap_or_else(|log| panic!("{log}"));
    for (right, wrong) in
        [("= 600;", "= 601;"), ("[u8; 76]", "[u8; 72]"), ("value: c_int", "value: usize")]
    {
        assert!(
            compile(&assertions(&api.replace(right, wrong), &rtc)).is_err(),
            "{wrong} was not noticed"
        );
    }
}
