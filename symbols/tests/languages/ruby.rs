use crate::fixture::{BASES, CALLS, Fixture};

const CART: &str = r#"require_relative "shop"
class Shop::Book < Shop::Item
  def label; title; end
end
class Cart
  def initialize
    @book = Shop::Book.new("b")
  end
  def total
    Shop.open
    item = Shop::Item.sample
    item.total
    @book.label
    @book.price
  end
end
"#;
const SHOP: &str = r#"module Shop
  module Priced
    def price; 1; end
  end
  class Item
    include Priced
    attr_reader :title
    def initialize(title); @title = title; end
    def self.sample; Item.new("a"); end
    def total; price + 1; end
  end
  def self.open; end
end
"#;

#[test]
fn resolves_modules_mixins_and_calls_without_parentheses() {
    let project = Fixture::new(&[("cart.rb", CART), ("shop.rb", SHOP)]);
    project.has_edges(
        CALLS,
        "Shop.Item.sample constructs Shop.Item.initialize
         Shop.Item.total calls Shop.Priced.price
         Shop.Book.label calls Shop.Item.title
         Cart.initialize constructs Shop.Book
         Cart.total calls Shop.open
         Cart.total calls Shop.Item.sample
         Cart.total calls Shop.Item.total
         Cart.total calls Shop.Book.label
         Cart.total calls Shop.Priced.price",
    );
    project.has_edges(
        BASES,
        "Shop.Item inherits Shop.Priced
         Shop.Book inherits Shop.Item",
    );
    project.declares(
        "shop.rb",
        "module Shop, module Shop.Priced, method Shop.Priced.price, class Shop.Item,
         property Shop.Item.title, constructor Shop.Item.initialize, field Shop.Item.@title,
         method Shop.Item.sample, method Shop.Item.total, method Shop.open",
    );
}
