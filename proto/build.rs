fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=outrider");
    let services = ["interests", "papers", "runs"];
    let files = protox::compile(
        services.map(|name| format!("outrider/v1/{name}.proto")),
        ["."],
    )?;
    tonic_prost_build::configure()
        .type_attribute(".", "#[derive(serde::Serialize)]")
        .btree_map(".outrider.v1.PaperStats")
        .boxed(".outrider.v1.WatchResponse.update.run")
        .compile_fds(files)?;
    Ok(())
}
