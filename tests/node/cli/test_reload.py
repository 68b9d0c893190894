"""SIGHUP, and the site's time zone, on a real process."""

import os
import signal
import ssl

from pynetdicom import AE, build_context
from pynetdicom.sop_class import Verification

from dicom_io.elements import assign
from node.delivery.dicom import push_to_node
from tests.support.clinic import in_folder, small_peers
from tests.support.datasets import photo_dataset, save
from tests.support.network import LOOPBACK, Authority
from tests.support.processes import Node, wait_for


def test_a_reload_takes_all_or_nothing_and_drops_no_association(tmp_path):
    authority = Authority(tmp_path / "tls")
    files = authority.issue("node")
    tls = ", ".join(f'{key} = "{path}"' for key, path in files.items())
    with small_peers(tmp_path) as (ehr, site_file):
        whole = f'time_zone = "Asia/Tokyo"\ndicom.tls = {{ {tls} }}\nweb.tls = {{ {tls} }}\n'
        whole += site_file.read_text()
        site_file.write_text(whole.split("[[destinations]]")[0])
        node = Node(site_file)

        def associate(title):
            contexts = [build_context(Verification)]
            return AE(title).associate(
                LOOPBACK, node.config.dicom.port, contexts, "GUMLINE", tls_args=(authority.client(), LOOPBACK)
            )

        def reload(text, words):
            site_file.write_text(text)
            os.killpg(process.pid, signal.SIGHUP)
            wait_for(lambda: words in node.log.read_text(), 60)

        def certificates():
            return {
                ssl.get_server_certificate((LOOPBACK, each.port))
                for each in (node.config.dicom, node.config.web)
            }

        with node.spawned("serve") as process:
            wait_for(lambda: "Listening" in node.log.read_text(), 120)
            open_one, (before,) = associate("SCANNER"), certificates()
            with_camera = whole.replace('"SCANNER" }', '"SCANNER" }, { ae_title = "CAMERA" }')
            authority.issue("node")
            reload(f"quiet_secnods = 2\n{with_camera}", "nothing has changed. ")
            reload(with_camera.replace("Asia/Tokyo", "UTC"), "time_zone needs a restart")
            assert "unknown key 'quiet_secnods'" in node.log.read_text()
            assert (associate("CAMERA").is_rejected, certificates()) == (True, {before})

            reload(with_camera, "Reloaded the site file")
            assert certificates() == {files["certificate_file"].read_text()} != {before}
            assert open_one.send_c_echo().Status == 0
            open_one.release()
            photo = save(assign(photo_dataset(), StudyTime="0900"), tmp_path / "a.dcm")
            assert push_to_node([photo], node.config, "CAMERA") == {}
            wait_for(lambda: ehr.find("DiagnosticReport") and len(in_folder(tmp_path / "pacs")) == 5, 120)
    assert {each["effectiveDateTime"] for each in ehr.find("Observation")} == {"2026-01-15T09:00:00+09:00"}
