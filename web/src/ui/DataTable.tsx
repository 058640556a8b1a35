import { Table, TableBody, TableCell, TableContainer, TableHead, TableRow } from "@mui/material";
import type { ReactNode } from "react";

export interface Column<T> {
  name: string;
  cell: (row: T) => ReactNode;
  isFigure?: boolean;
}

interface Props<T> {
  label: string;
  columns: Column<T>[];
  rows: T[];
  selectedId?: string | number;
}

export function DataTable<T extends { id: string | number }>({ label, columns, rows, selectedId }: Props<T>) {
  const align = (column: Column<T>) => (column.isFigure ? "right" : "left");
  return (
    <TableContainer>
      <Table aria-label={label} sx={{ "tr:last-of-type td": { border: 0 } }}>
        <TableHead>
          <TableRow>
            {columns.map((column) => (
              <TableCell key={column.name} align={align(column)}>
                {column.name}
              </TableCell>
            ))}
          </TableRow>
        </TableHead>
        <TableBody>
          {rows.map((row) => (
            <TableRow key={row.id} hover selected={row.id === selectedId}>
              {columns.map((column) => (
                <TableCell key={column.name} align={align(column)}>
                  {column.cell(row)}
                </TableCell>
              ))}
            </TableRow>
          ))}
        </TableBody>
      </Table>
    </TableContainer>
  );
}
