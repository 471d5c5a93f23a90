//! Input that is broken, deep or cyclic costs only itself.

use tgrepd_symbols::Question;

use crate::fixture::{CALLS, Fixture};

fn notes(project: &Fixture, file: &str) -> String {
    project.ask(Question::Outline { file: file.into() }).notes.join("\n")
}

#[test]
fn a_syntax_error_is_reported_and_the_rest_is_kept() {
    let project = Fixture::new(&[("a.rs", "fn one() { two() }\nfn two() {}\nfn ) broken(\n")]);
    assert!(notes(&project, "a.rs").contains("syntax error at line 3"));
    project.has_edges(CALLS, "one calls two");
}

#[test]
fn words_newer_than_a_grammar_are_no_error() {
    let rust = "unsafe extern \"C\" { pub safe fn tick(); }
        pub const trait Step: [const] Clone { fn step(&self); }
        struct Pair;
        impl<T: ~const Copy> const Step for Pair { fn step(&self) { let box x = tick(); } }
        const impl Pair { const fn map(self, f: impl [const] FnOnce() + const Send) { self.step() } }";
    let typescript =
        "class Cell<in A, // Why.\n out B, in out C> { get() { this.set() } set() {} }";
    let project = Fixture::new(&[("a.rs", rust), ("b.ts", typescript)]);
    assert_eq!(notes(&project, "a.rs") + &notes(&project, "b.ts"), "");
    project.has_edges(
        CALLS,
        "Pair.step calls tick\nPair.map calls Pair.step\nCell.get calls Cell.set",
    );
}

#[test]
fn deep_nesting_is_reported() {
    let nested = format!("{}1{}", "f(\n".repeat(100_000), ")\n".repeat(100_000));
    let deep = format!("function f() {{ return {nested} }}\nfunction g() {{ f() }}\n");
    let project = Fixture::new(&[("deep.js", &deep)]);
    assert!(notes(&project, "deep.js").contains("nested too deeply"));
    project.has_edges(CALLS, "f calls f\ng calls f");
}

#[test]
fn a_long_chain_of_locals_is_cut_short() {
    let steps = "    a = a.step()\n".repeat(2_000);
    let text = format!("class A:\n    def step(self): return self\ndef run(a: A):\n{steps}");
    Fixture::new(&[("a.py", &text)]).has_edges(CALLS, "run calls A.step");
}

#[test]
fn a_value_cannot_grow_without_end() {
    let steps = "    a = [a]; a.b()\n".repeat(30_000);
    let text = format!("def done(): pass\ndef run(a):\n{steps}    done()\n");
    Fixture::new(&[("a.py", &text)]).has_edges(CALLS, "run calls done");
}

#[test]
fn cycles_end() {
    let project = Fixture::new(&[
        ("a.ts", "export * from './b'; export class A extends B {} import { B } from './b';"),
        ("b.ts", "export * from './a'; export class B extends A {} import { A } from './a';"),
        (
            "c.ts",
            "import { A, gone } from './a'; type T<X> = U<X[]>; type U<X> = T<X[]>;
             function f(): any { return g() } function g() { return g().x }
             function h(a: A, t: T<A>) { a.none(); t.none(); gone(); g().none() }",
        ),
    ]);
    project.has_edges(CALLS, "f calls g\ng calls g\nh calls g");
}
