use tgrepd_symbols::EdgeKind;

use crate::fixture::{BASES, CALLS, Fixture};

const STORE: &str = "pub struct Store { items: Vec<Item> }
pub struct Item;
pub trait Named { fn name(&self) -> String; fn greet(&self) { self.name(); } }
impl Named for Item { fn name(&self) -> String { String::new() } }
impl Store {
    pub fn open() -> Option<Self> { Some(Self { items: Vec::new() }) }
    pub fn len(&self) -> usize { self.items.len() }
    pub fn each(&self) { self.items.iter().for_each(|item| item.greet()); }
}
pub fn helper() {}
";
const LIB: &str = "mod store;
pub use store::{Store as Shelf, helper as assist};
fn helper() {}
pub enum Colour { Red(u8) }
fn run() -> Option<()> {
    let shelf = Box::new(Shelf::open()?);
    assert_eq!(shelf.len(), 0);
    helper();
    None
}
";
const TEST: &str = "use my_shop::*;
use Colour::*;
fn first() { my_shop::assist(); Red(1); }
fn check() { if let Some(shelf) = Shelf::open() { shelf.each() } assist(); }
";

#[test]
fn resolves_modules_impls_and_macro_arguments() {
    let project = Fixture::new(&[
        ("Cargo.toml", "[package]\nname = \"my-shop\"\n"),
        ("src/lib.rs", LIB),
        ("src/store.rs", STORE),
        ("tests/check.rs", TEST),
    ]);
    project.declares(
        "src/lib.rs",
        "module store, function helper, enum Colour, variant Colour.Red, function run",
    );
    project.has_edges(
        CALLS,
        "Named.greet calls Named.name
         Store.open constructs Store
         Store.each calls Named.greet
         run calls Store.open
         run calls Store.len
         run calls helper@src/lib.rs:3
         first calls helper@src/store.rs:10
         first constructs Colour.Red
         check calls Store.open
         check calls Store.each
         check calls helper@src/store.rs:10",
    );
    project.has_edges(BASES, "Item implements Named");
    project.is_used_by("src/store.rs#helper", CALLS, "check, first");
    project.is_used_by("Store.items", &[EdgeKind::References], "Store.len, Store.each, Store.open");
}

#[test]
fn a_wildcard_gives_an_enums_variants_and_not_its_methods() {
    let lib = "mod outer { mod inner; }
        pub enum Shape { Dot(u8) }
        impl Shape { pub fn area() {} }
        pub mod free { pub fn area() {} }
        pub struct Point {}
        pub type Spot = Point;";
    let inner = "use crate::Shape::*;
        use crate::free::*;
        fn draw() { Dot(1); area(); crate::Spot {}; }";
    let project = Fixture::new(&[("src/lib.rs", lib), ("src/outer/inner.rs", inner)]);
    project
        .has_edges(CALLS, "draw constructs Shape.Dot\ndraw calls free.area\ndraw constructs Point");
    project.is_used_by("Point", CALLS, "draw");
}

#[test]
fn follows_path_attributes() {
    let lib = r#"mod outer;
        #[path = "far/away.rs"] /* Why. */ #[allow(unused)] mod moved;
        #[cfg_attr(target_os = "linux", path = "linux.rs")] #[cfg_attr(windows, path = "nt.rs")] mod system;
        #[cfg_attr(test, path = "mock.rs")] mod clock;
        #[cfg(unix)] #[path = "one.rs"] mod twin;
        #[cfg(windows)] #[path = "two.rs"] mod twin;
        #[path = "lib.rs"] mod itself;
        mod plain;
        fn shared() {}
        fn main() { moved::go(); moved::near::go(); system::go(); clock::go(); twin::go(); plain::go(); }"#;
    let outer = r#"#[path = "aside.rs"] mod beside;
        mod inline { #[path = "deep.rs"] pub mod within; }
        fn run() { beside::go(); inline::within::go(); }"#;
    let go = "pub fn go() {}";
    let project = Fixture::new(&[
        ("src/aside.rs", go),
        ("src/clock.rs", go),
        ("src/far/away.rs", "pub mod near; pub fn go() {} fn away() { super::shared() }"),
        ("src/far/near.rs", "pub fn go() {} fn near() { crate::shared() }"),
        ("src/lib.rs", lib),
        ("src/linux.rs", go),
        ("src/mock.rs", go),
        ("src/moved.rs", "pub fn go() {} fn shared() {}"),
        ("src/nt.rs", "pub fn go() {} fn nt() { crate::shared() }"),
        ("src/one.rs", go),
        ("src/outer.rs", outer),
        ("src/outer/aside.rs", go),
        ("src/outer/inline/deep.rs", go),
        ("src/plain.rs", go),
        ("src/two.rs", "pub fn go() {} fn two() { super::shared() }"),
    ]);
    project.has_edges(
        CALLS,
        "away calls shared@src/lib.rs:9
         near calls shared@src/lib.rs:9
         main calls go@src/clock.rs:1
         main calls go@src/far/away.rs:1
         main calls go@src/far/near.rs:1
         main calls go@src/linux.rs:1
         main calls go@src/one.rs:1
         main calls go@src/plain.rs:1
         nt calls shared@src/lib.rs:9
         run calls go@src/aside.rs:1
         run calls go@src/outer/inline/deep.rs:1
         two calls shared@src/lib.rs:9",
    );
    project.is_used_by("src/far/away.rs#go", CALLS, "main");
}
