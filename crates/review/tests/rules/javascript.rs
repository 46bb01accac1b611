use fumehood_types::Language::{Javascript, Typescript};
use serde_json::json;

use crate::{built_in, check, extending};

#[test]
fn every_way_to_import_is_judged() {
    check(
        &built_in("strict"),
        Javascript,
        &[
            "require(⟨import⟩'child_process').execSync('ls')",
            "require(⟨import⟩`node:net`); require(⟨import⟩'child' + '_process')",
            "import { exec } from ⟨import⟩'node:child_process'; import ⟨import⟩'vm'",
            "export * from ⟨import⟩'net'; export { a } from ⟨import⟩'vm'",
            "await import(⟨import⟩'net'); await import('node:fs')",
            "const load = require; load(⟨import⟩'net'); load(⟨computed_name⟩name)",
            "process.mainModule.require(⟨import⟩'net'); module?.require?.(⟨import⟩'net')",
            "import { createRequire } from 'module'; createRequire(import.meta.url)(⟨import⟩'net')",
        ],
    );
}

#[test]
fn builtins_and_members_are_followed() {
    check(
        &built_in("strict"),
        Javascript,
        &[
            "⟨builtin⟩eval('1'); (0, ⟨builtin⟩eval)('1'); new ⟨builtin⟩Function('')",
            "globalThis.⟨builtin⟩eval('1'); global[⟨builtin⟩'eval']; globalThis[⟨computed_name⟩name]",
            "const { ⟨builtin⟩eval: run } = globalThis",
            "`eval ${⟨builtin⟩eval('1')}`; x = { ⟨builtin⟩eval }",
            "const { ⟨attribute⟩binding } = process; let dlopen; ({ ⟨attribute⟩dlopen } = process)",
            "import p, { ⟨attribute⟩dlopen } from 'node:process'; p.⟨attribute⟩binding('fs')",
            "function f() { p.⟨attribute⟩binding('fs') }\nconst p = require('process')",
            "p = (await import('process')).default; Reflect.get(p, ⟨attribute⟩'binding')",
            "'😀销'; ⟨builtin⟩\\u0065val('1')",
        ],
    );
}

#[test]
fn words_that_only_look_alike_are_no_finding() {
    check(
        &built_in("code-node"),
        Javascript,
        &[
            "// eval(x)\n'require(\"fs\")'; /eval(x)/.test(a); math.eval('1'); x = { eval: 1 }",
            "function eval() {}\neval(); function f(require) { require('fs') }",
            "run(); function run() { const Function = 1; return Function }",
            "typeof eval; f instanceof Function; a[b]; a.constructor.name",
            "require('lodash/fp'); require('node:url'); require('dayjs/plugin/utc')",
        ],
    );
}

#[test]
fn what_the_guest_accepts_is_parsed() {
    check(
        &built_in("code-node"),
        Javascript,
        &[
            "#!/usr/bin/env node\nimport _ from 'lodash'; await 1; return 2",
            "with (Math) { var await = 010 }",
            "{ a: 1, b: ⟨builtin⟩eval }",
            "⟨builtin⟩import('lodash'); fetch(url); require(⟨import⟩'lodash-es')",
            "const a = 1;\nconst b = ⟨syntax⟩;",
        ],
    );
}

#[test]
fn only_a_guarded_require_is_left_to_refuse_by_itself() {
    let mut rules = built_in("code-node");
    check(
        &rules,
        Javascript,
        &["try { require(⟨import⟩'fs') } catch {}"],
    );
    rules.require_is_guarded = true;
    check(
        &rules,
        Javascript,
        &[
            "try { require('fs'); ⟨builtin⟩eval('1') } catch {} require(name)",
            "try {} catch { require(⟨import⟩'fs') } require(⟨import⟩'net')",
            "try { require(⟨import⟩'fs') } finally {}",
            "try { process.getBuiltinModule(⟨import⟩'fs') } catch {}",
        ],
    );
}

#[test]
fn types_run_nothing() {
    check(
        &built_in("code-node"),
        Typescript,
        &[
            "import type { Stats } from 'fs'; let f: Function; interface A extends Function {}",
            "(⟨builtin⟩eval as any)('1'); (<any>globalThis)!.⟨builtin⟩eval",
            "import fs = require(⟨import⟩'fs'); enum A { B = ⟨builtin⟩eval('1') }",
        ],
    );
}

#[test]
fn asynchronous_code_can_be_refused() {
    let rules = extending("standard", &json!({"javascript": {"allow_async": false}})).unwrap();
    check(
        &rules,
        Javascript,
        &[
            "⟨async⟩async function f() { ⟨async⟩await 1 }; g = ⟨async⟩async () => 1",
            "⟨async⟩for await (const a of b) {}",
        ],
    );
}
