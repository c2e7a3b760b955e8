//! A layered layout from left to right. Edge labels take cells of their own, so nothing overlaps.

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;

const COLUMN_GAP: f64 = 44.0;
const ROW_GAP: f64 = 16.0;
const SWEEPS: usize = 12;
/// A longer edge gets no cell in each column that it crosses, which keeps the work linear.
const MAX_ROUTED_SPAN: usize = 24;

/// A box, by its centre.
#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
    /// The width of its column.
    pub lane: f64,
    column: usize,
}

pub struct Layout {
    /// The nodes' cells come first, in the order given.
    pub cells: Vec<Cell>,
    pub paths: Vec<Path>,
    pub width: f64,
    pub height: f64,
}

/// The cells that one edge passes, from left to right.
pub struct Path {
    pub cells: Vec<usize>,
    pub label: usize,
    /// Whether the edge points left.
    pub is_reversed: bool,
}

pub type Size = (f64, f64);

/// Each edge is its two ends and the size of its label.
pub fn lay_out(nodes: &[Size], edges: &[(usize, usize, Size)]) -> Layout {
    let ranks = ranks(nodes.len(), edges);
    let cell = |(width, height): Size, column| Cell { width, height, column, ..Cell::default() };
    let mut cells: Vec<Cell> = nodes.iter().zip(&ranks).map(|(size, rank)| cell(*size, rank * 2)).collect();
    let mut paths = Vec::new();
    for &(from, to, label) in edges {
        let is_reversed = ranks[from] > ranks[to];
        let (left, right) = if is_reversed { (to, from) } else { (from, to) };
        let first = ranks[left] * 2 + 1;
        let crossed = (first + 1..ranks[right] * 2)
            .filter(|_| ranks[right] - ranks[left] < MAX_ROUTED_SPAN)
            .take(MAX_ROUTED_SPAN * 2);
        let start = cells.len();
        cells.push(cell(label, first));
        cells.extend(crossed.map(|column| cell((0.0, 2.0), column)));
        paths.push(Path {
            cells: [left].into_iter().chain(start..cells.len()).chain([right]).collect(),
            label: start,
            is_reversed,
        });
    }
    let mut columns = vec![Vec::new(); cells.iter().map(|cell| cell.column + 1).max().unwrap_or(0)];
    cells.iter().enumerate().for_each(|(index, cell)| columns[cell.column].push(index));
    let mut neighbours = vec![Vec::new(); cells.len()];
    for pair in paths.iter().flat_map(|path| path.cells.windows(2)) {
        neighbours[pair[0]].push(pair[1]);
        neighbours[pair[1]].push(pair[0]);
    }
    for sweep in 0..SWEEPS {
        for column in 0..columns.len() {
            let column = if sweep % 2 == 0 { column } else { columns.len() - 1 - column };
            // The first sweeps look only where they came from, which finds an order. The rest straighten edges.
            let looks_at = |other: &Cell| sweep > 4 || (other.column < column) == (sweep % 2 == 0);
            stack(&mut cells, &mut columns[column], &neighbours, looks_at);
        }
    }
    let top = cells.iter().map(|cell| cell.y - cell.height / 2.0).fold(f64::MAX, f64::min);
    let mut left = 0.0;
    for column in &columns {
        let lane = column.iter().map(|&index| cells[index].width).fold(0.0, f64::max);
        column.iter().for_each(|&index| {
            cells[index] = Cell { x: left + lane / 2.0, y: cells[index].y - top, lane, ..cells[index] }
        });
        left += lane + COLUMN_GAP;
    }
    let height = cells.iter().map(|cell| cell.y + cell.height / 2.0).fold(0.0, f64::max);
    Layout { cells, paths, width: (left - COLUMN_GAP).max(0.0), height }
}

/// Longest paths, with the edges that close a cycle turned round.
fn ranks(count: usize, edges: &[(usize, usize, Size)]) -> Vec<usize> {
    let mut graph = DiGraph::<(), ()>::from_edges(edges.iter().map(|&(from, to, _)| (from as u32, to as u32)));
    while graph.node_count() < count {
        graph.add_node(());
    }
    let (mut search, mut finished) = (DfsPostOrder::empty(&graph), Vec::new());
    for start in graph.node_indices() {
        search.move_to(start);
        finished.extend(std::iter::from_fn(|| search.next(&graph)));
    }
    let mut ranks: Vec<Option<usize>> = vec![None; count];
    for node in finished.into_iter().rev() {
        let before = graph.neighbors_undirected(node).filter_map(|other: NodeIndex| ranks[other.index()]);
        ranks[node.index()] = Some(before.max().map_or(0, |rank| rank + 1));
    }
    ranks.into_iter().flatten().collect()
}

/// Puts each cell of a column as near the mean of its neighbours as the others allow.
fn stack(cells: &mut [Cell], column: &mut [usize], neighbours: &[Vec<usize>], looks_at: impl Fn(&Cell) -> bool) {
    let wish = |index: usize| {
        let ys: Vec<f64> = neighbours[index]
            .iter()
            .map(|&other| &cells[other])
            .filter(|other| looks_at(other))
            .map(|other| other.y)
            .collect();
        if ys.is_empty() { cells[index].y } else { ys.iter().sum::<f64>() / ys.len() as f64 }
    };
    let mut wishes: Vec<(usize, f64)> = column.iter().map(|&index| (index, wish(index))).collect();
    wishes.sort_by(|a, b| a.1.total_cmp(&b.1));
    // Cells that would overlap join into a block, which sits at the mean of their wishes.
    let (mut blocks, mut offsets, mut packed) = (Vec::<(f64, usize)>::new(), Vec::new(), 0.0);
    for &(index, wish) in &wishes {
        offsets.push(packed + cells[index].height / 2.0);
        let mut block = (wish - packed - cells[index].height / 2.0, 1);
        packed += cells[index].height + ROW_GAP;
        while let Some(above) = blocks.pop_if(|above| above.0 / above.1 as f64 > block.0 / block.1 as f64) {
            block = (block.0 + above.0, block.1 + above.1);
        }
        blocks.push(block);
    }
    let shifts = blocks.iter().flat_map(|&(sum, size)| std::iter::repeat_n(sum / size as f64, size));
    for (((slot, (index, _)), offset), shift) in column.iter_mut().zip(wishes).zip(offsets).zip(shifts) {
        (*slot, cells[index].y) = (index, offset + shift);
    }
}
