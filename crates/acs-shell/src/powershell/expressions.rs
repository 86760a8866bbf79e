//! The values of expressions.

use std::rc::Rc;

use super::data::{Data, Item};
use super::dotnet::CLASSES_OF_METHODS;
use super::session::Session;
use super::syntax::tree::{Expression, Kind, Prefix, Statement, Suffix};
use crate::value::Value;
use crate::wildcard::listed;

impl Session<'_> {
    pub(super) fn expression(&mut self, expression: &Expression) -> Data {
        if self.shell.collector.facts.is_over_budget {
            return Data::unknown();
        }
        let data = match expression {
            Expression::Text(text) => Value::from(text.as_str()).into(),
            Expression::Variable(name) => self.get(name),
            Expression::Type(_) => Data::unknown(),
            Expression::Template(parts) => self.template(parts),
            Expression::Group(body) => self.group(body),
            Expression::Array(body) => Data { is_array: true, ..self.body(body) },
            Expression::List(items) => {
                let items = items.iter().flat_map(|item| self.expression(item).items).collect();
                Data { items, is_array: true }
            }
            Expression::Table(entries) => self.table(entries),
            Expression::Block(block) => {
                self.note_block(block);
                Item::Block(Rc::clone(block)).into()
            }
            Expression::Prefixed(prefixes, operand) => self.prefixed(prefixes, operand),
            Expression::Suffixed(base, suffixes) => self.suffixed(base, suffixes),
            Expression::Operations(first, others) => self.operations(first, others),
            Expression::Choice(parts) => self.nested(|session| session.choice(parts)),
        };
        self.afford(data)
    }

    /// Follows the arguments of attributes, such as `[ValidateScript({ … })]`.
    pub(super) fn attributes(&mut self, prefixes: &[Prefix]) {
        for prefix in prefixes {
            if let Prefix::Type(_, arguments) = prefix {
                arguments.iter().for_each(|argument| _ = self.inner_expression(argument));
            }
        }
    }

    fn inner_expression(&mut self, expression: &Expression) -> Data {
        self.nested(|session| session.expression(expression))
    }

    fn group(&mut self, body: &[Statement]) -> Data {
        let output = self.body(body);
        match body {
            // `($a = 'out')` gives the value too.
            [Statement { kind: Kind::Assignment { target: Expression::Variable(name), .. }, .. }] => self.get(name),
            _ => output,
        }
    }

    fn template(&mut self, parts: &[Expression]) -> Data {
        let mut text = Data::default();
        for part in parts {
            let part = self.expression(part);
            text = self.operate(text, "", part);
        }
        text
    }

    fn table(&mut self, entries: &[(Expression, Statement)]) -> Data {
        let mut table = Vec::new();
        for (key, value) in entries {
            let key = self.inner_expression(key).joined("").to_lowercase();
            let mut value = self.inner_statement(value);
            for item in value.items.iter_mut().filter(|item| matches!(item, Item::Table(_))) {
                *item = Item::Text(item.text());
            }
            table.push((key, value));
        }
        Item::Table(table.into()).into()
    }

    fn choice(&mut self, [test, first, second]: &[Expression; 3]) -> Data {
        let truth = self.expression(test).truth().filter(|_| self.is_in_script());
        if let Some(truth) = truth {
            return self.expression(if truth { first } else { second });
        }
        self.shell.collector.following.guesses += 1;
        let mut both = self.perhaps(|session| session.expression(first));
        both.push(self.perhaps(|session| session.expression(second)));
        both
    }

    fn operations(&mut self, first: &Expression, others: &[(String, Expression)]) -> Data {
        let mut left = self.expression(first);
        for (operator, operand) in others {
            let may_be_skipped = listed("and or ??", operator);
            let follow = |session: &mut Session<'_>| session.expression(operand);
            let right = if may_be_skipped { self.perhaps(follow) } else { follow(self) };
            left = self.operate(left, operator, right);
        }
        left
    }

    fn prefixed(&mut self, prefixes: &[Prefix], operand: &Expression) -> Data {
        self.attributes(prefixes);
        let mut data = self.expression(operand);
        for prefix in prefixes.iter().rev() {
            let changed = match prefix {
                Prefix::Operator(operator) => match operator.as_str() {
                    "not" => Data::of_truth(data.truth().map(|truth| !truth)),
                    "," => Data { is_array: true, ..data },
                    "join" => data.joined("").into(),
                    "++" => self.count(operand),
                    _ => data.obscured(),
                },
                Prefix::Type(name, _) => match name.as_str() {
                    "void" => Data::default(),
                    "bool" => Data::of_truth(data.truth()),
                    // `[char] 92` is a backslash.
                    "char" | "char[]" | "byte[]" | "xml" => data.obscured(),
                    _ => data,
                },
            };
            data = self.afford(changed);
        }
        data
    }

    /// After `$i++`, the variable holds some number.
    fn count(&mut self, operand: &Expression) -> Data {
        if let Expression::Variable(name) = operand {
            self.set(name, Value::some_name().into());
        }
        Data::default()
    }

    fn suffixed(&mut self, base: &Expression, suffixes: &[Suffix]) -> Data {
        let mut data = self.expression(base);
        for (at, suffix) in suffixes.iter().enumerate() {
            let next = match suffix {
                Suffix::Count => self.count(base),
                Suffix::Index(index) => data.at(&self.inner_expression(index)),
                Suffix::Member(name, arguments) => {
                    let name = self.inner_expression(name).joined("").to_lowercase();
                    let values = |all: &Vec<Expression>| all.iter().map(|one| self.inner_expression(one)).collect();
                    let arguments: Option<Vec<Data>> = arguments.as_ref().map(values);
                    match (base, arguments) {
                        (Expression::Type(class), None) if at == 0 && listed(CLASSES_OF_METHODS, class) => {
                            Value::from(format!("[{class}]::{name}")).into()
                        }
                        // `$file.Delete.Invoke()`
                        (_, None) if name == "delete" && at + 1 < suffixes.len() => self.method(&data, &name, &[]),
                        (Expression::Type(class), arguments) if at == 0 => {
                            self.static_member(class, &name, &arguments.unwrap_or_default())
                        }
                        (Expression::Variable(list), Some(added)) if at == 0 && listed("add addrange", &name) => {
                            self.add_to_list(list, added)
                        }
                        (_, Some(arguments)) => self.method(&data, &name, &arguments),
                        (_, None) => self.property(&data, &name),
                    }
                }
            };
            data = self.afford(next);
        }
        data
    }

    /// `$folders.Add('out')`
    fn add_to_list(&mut self, name: &str, added: Vec<Data>) -> Data {
        let mut list = self.get(name);
        added.into_iter().for_each(|data| list.items.extend(data.items));
        self.set(name, list);
        Data::default()
    }
}
