//! Spreadsheet positions, shared by every format that has tables.

use std::ops::Range;

use crate::parse::outline::{Builder, Draft, Kind};

/// A cell's place: its row and column from 0, and its text's bytes.
pub struct Cell {
    pub row: usize,
    pub column: usize,
    pub range: Range<usize>,
}

/// `A` for column 0, `AA` for column 26.
pub fn column_name(column: usize) -> String {
    let letter = char::from(b'A' + (column % 26) as u8);
    if column < 26 { letter.to_string() } else { format!("{}{letter}", column_name(column / 26 - 1)) }
}

pub fn cell_name(row: usize, column: usize) -> String {
    format!("{}{}", column_name(column), row + 1)
}

/// Adds the cells, which come in reading order, and the range that they span.
pub fn add(cells: &[Cell], out: &mut Builder) {
    let (Some(first), Some(last)) = (cells.first(), cells.last()) else { return };
    let columns = cells.iter().map(|cell| cell.column);
    let (left, right) = (columns.clone().min().unwrap_or(0), columns.max().unwrap_or(0));
    let name = format!("{}:{}", cell_name(first.row, left), cell_name(last.row, right));
    out.add_detail(Draft::new(Kind::Range, &name, first.range.start..last.range.end));
    for cell in cells {
        if !out.wants_details() {
            break;
        }
        out.add_detail(Draft::new(Kind::Cell, &cell_name(cell.row, cell.column), cell.range.clone()));
    }
}
