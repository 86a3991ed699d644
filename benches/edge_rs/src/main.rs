//! Times edge-rs from counts in memory to p-values, for `benches/edger.py`.
//!
//! Arguments: the test, and a text file with each sample's group (0 or 1) on the first line and then a line per gene.

use std::error::Error;
use std::time::Instant;

use edge_rs::core::dgelist::DgeList;
use edge_rs::core::expression::ave_log_cpm;
use edge_rs::core::filtering::filter_by_expr;
use edge_rs::core::normalisation::{NormMethod, calc_norm_factors};
use edge_rs::dispersion::estimate::estimate_disp;
use edge_rs::exact::exact_test;
use edge_rs::glm::fit::glm_fit;
use edge_rs::glm::ql_fit::glm_ql_fit;
use edge_rs::glm::test::{GlmTestInput, Tested, glm_lrt, glm_ql_ftest};
use edge_rs::prelude::*;

fn analyse(test: &str, all: &DgeList<f64>, design: &[f64]) -> Result<Vec<f64>, EdgeErrors> {
    let keep = filter_by_expr(&all.counts, all.n_genes, all.n_samples, None, all.group.as_deref(), None, None)?;
    let mut list = all.subset_genes(&keep)?;
    let (n_genes, n_samples) = (list.n_genes, list.n_samples);
    list.norm_factors = calc_norm_factors(&list.counts, n_genes, n_samples, None, NormMethod::Tmm, None, None)?;
    let (counts, offset, tested) = (&list.counts, &list.offset()?, Tested::Coef(vec![1]));
    let abundance = ave_log_cpm(counts, n_genes, n_samples, None, Some(offset), 2.0, None)?;
    let log_cpm = Some(&abundance[..]);
    let input =
        |dispersion| GlmTestInput { counts, n_genes, n_samples, design, n_coef: 2, dispersion, offset, weights: None, log_cpm };
    if test == "ql" {
        let fit = glm_ql_fit(counts, n_genes, n_samples, design, 2, None, offset, None, &abundance, None)?;
        return Ok(glm_ql_ftest(&input(&fit.dispersion), &fit.as_glm_fit(), &fit.ql_summary(), &tested, false, None)?.p_value);
    }
    let estimates = estimate_disp(counts, n_genes, n_samples, design, 2, offset, None, log_cpm, None)?;
    let dispersion = Recycled::by_gene(estimates.tagwise.expect("tagwise is on by default"));
    if test == "exact" {
        return Ok(exact_test(&list, (0, 1), Some(&dispersion), None)?.p_value);
    }
    let fit = glm_fit(counts, n_genes, n_samples, design, 2, &dispersion, offset, None, 0.125)?;
    Ok(glm_lrt(&input(&dispersion), &fit, &tested, None)?.p_value)
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, test, path] = &std::env::args().collect::<Vec<_>>()[..] else { return Err("give a test and a file".into()) };
    let text = std::fs::read_to_string(path)?;
    let (groups, counts) = text.split_once('\n').ok_or("the file has no counts")?;
    let groups: Vec<usize> = groups.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    let counts: Vec<f64> = counts.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    let design: Vec<f64> = groups.iter().flat_map(|&group| [1.0, group as f64]).collect();
    let (genes, samples) = (counts.len() / groups.len(), groups.len());
    let list = DgeList::new(counts, genes, samples, Some(groups))?;
    let mut best = f64::INFINITY;
    for _ in 0..2 {
        let start = Instant::now();
        std::hint::black_box(analyse(test, &list, &design)?);
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("{best}");
    Ok(())
}
