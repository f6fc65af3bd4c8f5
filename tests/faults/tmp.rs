use serde_json::json;
use crate::script::*;
#[test]
fn tmp_fixture() {
    let p = "../replay/tests/pure/format-2.txt";
    let out: String = std::fs::read_to_string(p).unwrap().lines().map(|l| { let j = l.split('\t').next().unwrap();
        let (body, texts) = batonlog_core::stored::pack(&serde_json::from_str(j).unwrap());
        format!("{j}\t{}\t{}\n", json!(texts), body.iter().map(|b| format!("{b:02x}")).collect::<String>()) }).collect();
    std::fs::write(p, out).unwrap();
    let dir = std::path::Path::new("../tests/fixtures/format-2");
    let _ = std::fs::remove_dir_all(dir); let _ = std::fs::remove_file("../tests/fixtures/format-2.jsonl");
    std::fs::create_dir_all(dir).unwrap();
    let dir = &dir.canonicalize().unwrap();
    let disk = crate::disk::FaultyDisk::boot(dir);
    let l = batonlog::testing::with_disk(batonlog::Ledger::options().name("window 1"), std::sync::Arc::new(disk.clone())).open(dir).unwrap();
    let s = |v: serde_json::Value| l.send(command(&v)).unwrap().position;
    s(json!({"op":"start","task":"P","title":"The parent","key":"first"}));
    s(json!({"op":"start","task":"Old","title":"Trimmed away"})); s(json!({"op":"complete","task":"Old"}));
    s(json!({"op":"delegate","parent":"P","child":"K"}));
    s(json!({"op":"complete","task":"K","result":"Done: \"é\" 😀"}));
    let b = s(json!({"op":"start","task":"E","title":"Erased"}));
    s(json!({"op":"trim","before":b})); s(json!({"op":"erase","task":"E"}));
    for r in every_command() { s(serde_json::from_str(&r.to_string().replace("\"P\"", "\"Q\"")).unwrap()); }
    s(json!({"op":"start","task":"R","mode":"x","profile":{"set":"big"}}));
    s(json!({"op":"mirrored","task":"R","state":"synchronized"}));
    s(json!({"op":"delegate","parent":"R","child":"R1","mode":"y","join":"background"}));
    s(json!({"op":"prepare","parent":"R","child":"R2","before":{}}));
    s(json!({"op":"kill","task":"R"})); s(json!({"op":"interrupt","task":"R"}));
    s(json!({"op":"reconcile","child":"R2","observed":"missing"}));
    l.send(command(&json!({"op":"complete","task":"R"}))).unwrap_err();
    std::thread::sleep(std::time::Duration::from_millis(900));
    let n = disk.state().calls; disk.fail(n..n + 1, crate::disk::Landing::All); s(json!({"op":"start","task":"S"}));
    let mut h = crate::support::process::HostProcess::start(dir, "window 2"); h.ok(json!({"op":"start","task":"T"})); h.kill();
    l.tasks(None).unwrap();
    let events = l.events(batonlog::EventFilter::new()).unwrap();
    l.close().unwrap();
    eprintln!("ABSENT {:?}", batonlog::Event::KINDS.iter().filter(|k| events.iter().all(|e| e.event.kind() != **k)).collect::<Vec<_>>());
    eprintln!("HEAD {:?}", batonlog::copy(dir, "../tests/fixtures/format-2.jsonl"));
}
