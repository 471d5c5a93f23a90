use crate::fixture::{BASES, CALLS, Fixture};

const STORE: &str = "export interface Named { name(): string }
export class Item implements Named { name() { return '' } }
export default class Store<T> {
  constructor(private items: Map<string, T>) {}
  get(key: string): T { return this.items.get(key)! }
}
export const load = async (): Promise<Store<Item>> => new Store(new Map());
function helper() {}
";
const APP: &str = "import * as shop from './index.js';
import Shelf from './store';
async function main() { (await shop.load()).get('a').name(); shop.helper(); }
function inline({ item }: { item: shop.Item }) { item.name(); }
const Row = () => <b>{new Shelf(new Map())}</b>;
function div() {}
const Page = () => <div><Row /></div>;
";

#[test]
fn resolves_exports_generics_and_components() {
    let project = Fixture::new(&[
        ("app.tsx", APP),
        ("index.ts", "export * from './store';\nexport * from './tools';\n"),
        ("old.js", "const { helper } = require('./tools');\nfunction old() { helper(); }\n"),
        ("store.ts", STORE),
        ("tools.js", "export function helper() {}\n"),
    ]);
    project.declares(
        "store.ts",
        "interface Named, method Named.name, class Item, method Item.name, class Store,
         constructor Store.constructor, field Store.items, method Store.get, function load,
         function helper",
    );
    project.has_edges(
        CALLS,
        "load constructs Store.constructor
         inline calls Item.name
         main calls load
         main calls Store.get
         main calls Item.name
         main calls helper@tools.js:1
         old calls helper@tools.js:1
         Row constructs Store.constructor
         Page calls Row",
    );
    project.has_edges(BASES, "Item implements Named");
    project.is_used_by("Store", CALLS, "load, Row");
}

#[test]
fn follows_the_paths_and_base_of_a_configuration() {
    let base = r#"{ // Shared.
      "compilerOptions": {"baseUrl": "libs", "paths": {
        "@lib/*": ["gone/*", "any/*"], "@lib/ui/*": ["widgets/*"], "@lib/exact": ["one.ts"],
      }}}"#;
    let app = "import { a } from '@lib/a'; import { b } from '@lib/ui/b';
        import { c } from '@lib/exact'; import { d } from 'plain/d'; import { e } from '$/e';
        function main() { a(); b(); c(); d(); e(); }";
    let project = Fixture::new(&[
        ("tsconfig.base.json", base),
        ("app/tsconfig.json", r#"{"compilerOptions": {"paths": {"$/*": ["./own/*"]}}}"#),
        ("app/main.ts", app),
        ("app/own/e.ts", "export function e() {}"),
        ("libs/any/a.ts", "export function a() {}"),
        ("libs/any/exact.ts", "export function c() {}"),
        ("libs/any/ui/b.ts", "export function b() {}"),
        ("libs/one.ts", "export function c() {}"),
        ("libs/plain/d/index.ts", "export function d() {}"),
        ("libs/widgets/b.ts", "export function b() {}"),
    ]);
    project.has_edges(
        CALLS,
        "main calls a
         main calls b@libs/widgets/b.ts:1
         main calls c@libs/one.ts:1
         main calls d
         main calls e",
    );
}

#[test]
fn inherits_paths_and_base_apart_from_what_a_configuration_extends() {
    let main = |name| format!("import {{ f }} from '#/f'; function {name}() {{ f(); }}");
    let f = "export function f() {}";
    let project = Fixture::new(&[
        ("conf/tsconfig.base.json", r#"{"compilerOptions": {"baseUrl": "../based"}}"#),
        ("conf/tsconfig.loop.json", r#"{"extends": "./tsconfig.loop.json"}"#),
        ("conf/tsconfig.one.json", r##"{"compilerOptions": {"paths": {"#/*": ["./one/*"]}}}"##),
        ("conf/tsconfig.two.json", r##"{"compilerOptions": {"paths": {"#/*": ["./two/*"]}}}"##),
        ("a/tsconfig.json", r#"{"extends": "..\\conf\\tsconfig.one"}"#),
        ("a/main.ts", &main("inherited")),
        (
            "b/tsconfig.json",
            r#"{"extends": ["../conf/tsconfig.loop", "../conf/tsconfig.one.json", "../conf/tsconfig.two.json"]}"#,
        ),
        ("b/main.ts", &main("last")),
        (
            "c/tsconfig.json",
            r##"{"extends": "../conf/tsconfig.base.json", "compilerOptions": {"paths": {"#/*": ["own/*"]}}}"##,
        ),
        ("c/main.ts", &main("rebased")),
        ("c/own/f.ts", f),
        ("based/own/f.ts", f),
        ("conf/one/f.ts", f),
        ("conf/two/f.ts", f),
    ]);
    project.has_edges(
        CALLS,
        "inherited calls f@conf/one/f.ts:1
         last calls f@conf/two/f.ts:1
         rebased calls f@based/own/f.ts:1",
    );
}
