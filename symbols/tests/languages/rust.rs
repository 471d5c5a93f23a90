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
