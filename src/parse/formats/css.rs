//! CSS: `@import` and `url()`.

use cssparser::{ParseError, Parser, Token};

use super::{Format, Reader, links};
use crate::parse::outline::{Builder, Kind, Problem};

pub static FORMAT: Format = Format {
    name: "css",
    files: &[".css"],
    root: Kind::Document,
    reader: Reader::Text(read),
    resolve: links::resolve,
};

pub fn read(text: &str, out: &mut Builder) {
    let mut parser = Parser::new(text);
    parser.set_nested_block_limit(out.settings.max_depth.try_into().unwrap_or(u8::MAX));
    read_block(&mut parser, out);
}

fn read_block(parser: &mut Parser, out: &mut Builder) {
    loop {
        parser.skip_whitespace();
        let start = parser.position().byte_index();
        if let Ok(url) = parser.try_parse(|parser| parser.expect_url()) {
            links::add(Kind::Link, "url", &url, start..parser.position().byte_index(), out);
            continue;
        }
        match parser.next().cloned() {
            Ok(Token::AtKeyword(rule)) if rule.eq_ignore_ascii_case("import") => {
                if let Ok(url) = parser.try_parse(|parser| parser.expect_url_or_string()) {
                    links::add(
                        Kind::Importation,
                        "@import",
                        &url,
                        start..parser.position().byte_index(),
                        out,
                    );
                }
            }
            Ok(
                Token::Function(_)
                | Token::CurlyBracketBlock
                | Token::ParenthesisBlock
                | Token::SquareBracketBlock,
            ) => {
                let entered = parser.parse_nested_block(|inner| {
                    read_block(inner, out);
                    Ok::<_, ParseError<()>>(())
                });
                if entered.is_err() {
                    out.depth_limit();
                }
            }
            Ok(token) if token.is_parse_error() => {
                out.diagnose(start, Problem::SyntaxError, "unexpected syntax")
            }
            Ok(_) => {}
            Err(_) => return,
        }
    }
}
