//! Times edge-rs from counts in memory to adjusted p-values. It is a worker of `benches/suite`: see `worker.py` there.

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use edge_rs::core::dgelist::DgeList;
use edge_rs::core::expression::{ave_log_cpm, cpm};
use edge_rs::core::filtering::filter_by_expr;
use edge_rs::core::normalisation::{NormMethod, calc_norm_factors};
use edge_rs::dispersion::estimate::estimate_disp;
use edge_rs::exact::exact_test;
use edge_rs::glm::fit::glm_fit;
use edge_rs::glm::ql_fit::{QlFitParams, glm_ql_fit};
use edge_rs::glm::test::{GlmTestInput, Tested, glm_lrt, glm_ql_ftest};
use edge_rs::limma::array_weights::{array_weights, duplicate_correlation};
use edge_rs::limma::ebayes::ebayes;
use edge_rs::limma::lm_fit::lm_fit;
use edge_rs::limma::marray::MArrayLm;
use edge_rs::limma::voom::voom;
use edge_rs::numeric::stats::p_adjust_bh;
use edge_rs::prelude::*;
use edge_rs::splicing_ql::diff_splice_ql;

type Outcome<T> = Result<T, Box<dyn Error>>;

const JOBS: &str = "edger edger-legacy edger-lrt edger-exact edger-robust usage methylation tmm \
                    voom voom-block voom-weights limma limma-log2";
const FEATURES_PER_GENE: usize = 8;

/// Matrices are by rows. The last column of the design is the one tested.
struct Study {
    list: DgeList<f64>,
    design: Vec<f64>,
    width: usize,
}

/// The cells of a table, without its header and the names of its rows.
fn read_table(path: &Path) -> Outcome<Vec<Vec<String>>> {
    let text = std::fs::read_to_string(path)?;
    Ok(text.lines().skip(1).map(|line| line.split('\t').skip(1).map(String::from).collect()).collect())
}

fn read_matrix(path: &Path, samples: usize) -> Outcome<Vec<f64>> {
    let bytes = std::fs::read(path)?;
    let (values, _) = bytes.as_chunks::<8>();
    let genes = values.len() / samples;
    Ok((0..values.len()).map(|i| i64::from_le_bytes(values[i % samples * genes + i / samples]) as f64).collect())
}

fn load(job: &str, folder: &Path) -> Outcome<Study> {
    let sheet = read_table(&folder.join("samples.tsv"))?;
    let groups = sheet.iter().map(|row| row[row.len() - 1][1..].parse()).collect::<Result<Vec<usize>, _>>()?;
    let samples = groups.len();
    let design = read_table(&folder.join("design.tsv"))?.concat();
    let design = design.iter().map(|cell| cell.parse()).collect::<Result<Vec<f64>, _>>()?;
    let counts = read_matrix(&folder.join("counts.bin"), samples)?;
    let (genes, width) = (counts.len() / samples, design.len() / samples);
    if job != "methylation" {
        return Ok(Study { list: DgeList::new(counts, genes, samples, Some(groups))?, design, width });
    }
    // A sample has two columns, methylated and not, and a coefficient for its coverage.
    let methylated = read_matrix(&folder.join("methylated.bin"), samples)?;
    let counts = methylated.iter().zip(&counts).flat_map(|(part, all)| [*part, all - part]).collect();
    let mut paired = Vec::new();
    for column in 0..2 * samples {
        paired.extend((0..samples).map(|sample| f64::from(sample == column / 2)));
        paired.extend(design[column / 2 * width..][..width].iter().map(|x| x * f64::from(column % 2 == 0)));
    }
    Ok(Study { list: DgeList::new(counts, genes, 2 * samples, None)?, design: paired, width: samples + width })
}

fn tmm(list: &DgeList<f64>) -> Outcome<Vec<f64>> {
    Ok(calc_norm_factors(&list.counts, list.n_genes, list.n_samples, None, NormMethod::Tmm, None, None)?)
}

fn filtered(all: &DgeList<f64>) -> Outcome<DgeList<f64>> {
    let keep = filter_by_expr(&all.counts, all.n_genes, all.n_samples, None, all.group.as_deref(), None, None)?;
    let mut list = all.subset_genes(&keep)?;
    list.norm_factors = tmm(&list)?;
    Ok(list)
}

fn covered(all: &DgeList<f64>) -> Outcome<DgeList<f64>> {
    let enough = |site: &[f64]| site.chunks(2).all(|reads| reads[0] + reads[1] >= 8.0);
    let mut list = all.subset_genes(&all.counts.chunks(all.n_samples).map(enough).collect::<Vec<_>>())?;
    list.lib_size = list.lib_size.chunks(2).flat_map(|sizes| [(sizes[0] + sizes[1]) / 2.0; 2]).collect();
    Ok(list)
}

fn negative_binomial(job: &str, study: &Study) -> Outcome<Vec<f64>> {
    let list = if job == "methylation" { covered(&study.list)? } else { filtered(&study.list)? };
    let (n_genes, n_samples, design, n_coef) = (list.n_genes, list.n_samples, &study.design[..], study.width);
    let (counts, offset, tested) = (&list.counts, &list.offset()?, Tested::Coef(vec![n_coef - 1]));
    let abundance = ave_log_cpm(counts, n_genes, n_samples, None, Some(offset), 2.0, None)?;
    let (log_cpm, weights) = (Some(&abundance[..]), None);
    let input =
        |dispersion| GlmTestInput { counts, n_genes, n_samples, design, n_coef, dispersion, offset, weights, log_cpm };
    let estimates = || estimate_disp(counts, n_genes, n_samples, design, n_coef, offset, None, log_cpm, None);
    if matches!(job, "edger-lrt" | "edger-exact") {
        let dispersion = Recycled::by_gene(estimates()?.tagwise.ok_or("no tagwise dispersions")?);
        if job == "edger-exact" {
            return Ok(exact_test(&list, (0, 1), Some(&dispersion), None)?.p_value);
        }
        let fit = glm_fit(counts, n_genes, n_samples, design, n_coef, &dispersion, offset, None, 0.125)?;
        return Ok(glm_lrt(&input(&dispersion), &fit, &tested, None)?.p_value);
    }
    let legacy = job == "edger-legacy";
    let trend = if legacy { estimates()?.trended.map(Recycled::by_gene) } else { None };
    let options = Some(QlFitParams { legacy, robust: job == "edger-robust", ..Default::default() });
    let fit =
        glm_ql_fit(counts, n_genes, n_samples, design, n_coef, trend.as_ref(), offset, None, &abundance, options)?;
    if job == "usage" {
        let parents: Vec<usize> = (0..n_genes).map(|feature| feature / FEATURES_PER_GENE).collect();
        return Ok(diff_splice_ql(&input(&fit.dispersion), &fit, &parents, &tested, None)?.exon_p_value);
    }
    Ok(glm_ql_ftest(&input(&fit.dispersion), &fit.as_glm_fit(), &fit.ql_summary(), &tested, false, None)?.p_value)
}

/// The p-values of a linear model, perhaps with a correlation within blocks.
fn moderated(study: &Study, values: &[f64], weights: Option<&Recycled<f64>>, blocked: bool) -> Outcome<Vec<f64>> {
    let (samples, design, width) = (study.list.n_samples, &study.design[..], study.width);
    let genes = values.len() / samples;
    let donors: Vec<usize> = (0..samples).map(|sample| sample / 2).collect();
    let correlation =
        blocked.then(|| duplicate_correlation(values, genes, samples, design, width, &donors, weights, 0.15));
    let block = blocked.then_some(&donors[..]);
    let fit = lm_fit(values, genes, samples, design, width, weights, block, correlation.transpose()?)?;
    let fit = ebayes(MArrayLm::from_lm_fit(fit, design, width, samples, None)?, None)?;
    Ok(fit.p_value.ok_or("no p-values")?.into_iter().skip(width - 1).step_by(width).collect())
}

fn linear(job: &str, study: &Study) -> Outcome<Vec<f64>> {
    let list = filtered(&study.list)?;
    let (genes, samples, design, width) = (list.n_genes, list.n_samples, &study.design[..], study.width);
    let sizes: Vec<f64> = list.lib_size.iter().zip(&list.norm_factors).map(|(size, factor)| size * factor).collect();
    if job == "limma" {
        return moderated(study, &cpm(&list.counts, genes, samples, Some(&sizes), None, true, 2.0)?, None, false);
    }
    let weigh = |prior: Option<&Recycled<f64>>| -> Outcome<_> {
        let found = voom(&list.counts, genes, samples, design, width, Some(&sizes), prior, None)?;
        Ok((found.e, Recycled::full(found.weights, genes, samples)?))
    };
    let (mut values, mut weights) = weigh(None)?;
    if job == "voom-weights" {
        let first = array_weights(&values, genes, samples, design, width, Some(&weights), None)?;
        (values, weights) = weigh(Some(&Recycled::by_sample(first)))?;
        let second = array_weights(&values, genes, samples, design, width, Some(&weights), None)?;
        let both = weights.expand(genes, samples).iter().zip(second.iter().cycle()).map(|(a, b)| a * b).collect();
        weights = Recycled::full(both, genes, samples)?;
    }
    // Its voom takes no blocks, so it makes one round where R and foldwise make two.
    moderated(study, &values, Some(&weights), job == "voom-block")
}

fn seconds(request: &str) -> Outcome<f64> {
    let [job, folder, patience] = request.split('\t').collect::<Vec<_>>()[..] else { return Err("bad request".into()) };
    let (study, patience) = (load(job, Path::new(folder))?, patience.parse()?);
    let logged: Vec<f64> = study.list.counts.iter().filter(|_| job == "limma-log2").map(|x| (x + 1.0).log2()).collect();
    let mut times = Vec::new();
    while times.is_empty() || (times.len() < 5 && times.iter().sum::<f64>() < patience) {
        let start = Instant::now();
        black_box(match job {
            "tmm" => tmm(&study.list)?,
            "limma-log2" => p_adjust_bh(&moderated(&study, &logged, None, false)?),
            "limma" | "voom" | "voom-block" | "voom-weights" => p_adjust_bh(&linear(job, &study)?),
            _ => p_adjust_bh(&negative_binomial(job, &study)?),
        });
        times.push(start.elapsed().as_secs_f64());
    }
    Ok(times.into_iter().fold(f64::INFINITY, f64::min))
}

fn main() -> Outcome<()> {
    println!("0.6.0\t{JOBS}");
    for request in std::io::stdin().lines() {
        match seconds(&request?) {
            Ok(best) => println!("ok\t{best}"),
            Err(error) => println!("fails\t{error}"),
        }
    }
    Ok(())
}
