PRAGMA application_id = 1751478884;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE authority (pem TEXT NOT NULL);
INSERT INTO "authority" VALUES('no key and no certificate');
CREATE TABLE backup(taken_at,is_live);
INSERT INTO "backup" VALUES(1799999400.0,1);
CREATE TABLE cluster (
        id TEXT NOT NULL, epoch INTEGER NOT NULL, last_job_id INTEGER NOT NULL, restored_at REAL NOT NULL
    );
INSERT INTO "cluster" VALUES('00000000000000000000000000000000',1,23,0.0);
CREATE TABLE courses (job INTEGER PRIMARY KEY, expired BOOLEAN NOT NULL, record TEXT NOT NULL);
INSERT INTO "courses" VALUES(22,0,'{"job":22,"owner":{"uid":1001,"user":"bob","gid":1001,"group":"staff","grid":{"issuer":"https://issuer.example.org","subject":"subject-1","groups":["/lab"],"vo":"lab"}},"expiration":14400,"leg":"over","ended_at":1799999490.0,"states":[[1799999490.0,"DONE"]]}');
INSERT INTO "courses" VALUES(23,0,'{"job":23,"owner":{"uid":1001,"user":"bob","gid":1001,"group":"staff","grid":{"issuer":"https://issuer.example.org","subject":"subject-1","groups":["/lab"],"vo":"lab"}},"expiration":14400,"preparation":[["fetch","/home/bob/input",["/srv/input"],135]],"leg":"queued"}');
CREATE TABLE files (name TEXT, content BLOB);
INSERT INTO "files" VALUES('listen.json',X'7B22686F7374223A20223139322E302E322E31222C2022706F7274223A20383434332C2022706C61696E223A2066616C73652C20226365727469666963617465223A206E756C6C2C20226B6579223A206E756C6C2C20226E616D6573223A205B5D7D');
CREATE TABLE grid_events (position INTEGER PRIMARY KEY, job INTEGER NOT NULL, record TEXT NOT NULL);
INSERT INTO "grid_events" VALUES(1,22,'["submitted",1799999480.0,22,1001,[1,1],[[1,2]],null,null,null]');
INSERT INTO "grid_events" VALUES(2,22,'["started",1799999480.0,22,1001,[1,1],[[1,2]],null,"node1",null]');
INSERT INTO "grid_events" VALUES(3,22,'["ended",1799999490.0,22,1001,[1,1],[[1,2]],{"cause":"finished","exit_code":0},null,null]');
INSERT INTO "grid_events" VALUES(4,22,'["finished",1799999490.0,22,1001,[1,1],[[1,2]],{"cause":"finished","exit_code":0},null,null]');
INSERT INTO "grid_events" VALUES(5,23,'["submitted",1799999490.0,23,1001,[1,1],[[1,2]],null,null,null]');
INSERT INTO "grid_events" VALUES(6,23,'["started",1799999490.0,23,1001,[1,1],[[1,2]],null,"node1",null]');
CREATE TABLE history (
        position INTEGER PRIMARY KEY,
        job INTEGER NOT NULL,
        task INTEGER NOT NULL,
        owner TEXT NOT NULL,
        unix_group TEXT NOT NULL,
        account TEXT NOT NULL,
        submitted_at REAL NOT NULL,
        started_at REAL NOT NULL,
        ended_at REAL NOT NULL,
        succeeded BOOLEAN NOT NULL,
        host TEXT NOT NULL,
        queue TEXT NOT NULL,
        project TEXT NOT NULL,
        pe TEXT NOT NULL,
        slots INTEGER NOT NULL,
        reservation INTEGER NOT NULL,
        wall_s REAL NOT NULL,
        user_s REAL NOT NULL,
        system_s REAL NOT NULL,
        blocks INTEGER NOT NULL,
        record TEXT NOT NULL,
        -- Which run of its task the attempt was, or 0 if it never began.
        run INTEGER NOT NULL
    );
INSERT INTO "history" VALUES(1,1,1,'alice','users','grant7',1799999400.0,1799999400.0,1799999410.0,1,'node2','all.q','survey','',1,0,30.0,20.0,2.0,24,'{"id":[1,1,1,0],"grant":{"shares":[{"queue":"all.q","host":"node2","slots":1}],"limits":{"grace":60.0},"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1}],"project":"survey"},"started_at":1799999400.0,"ended_at":1799999410.0,"outcome":{"cause":"finished","exit_code":0},"final":true,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"usage":{"wall_s":30,"user_s":20,"system_s":2,"peak_memory":1073741824,"blocks_in":8,"blocks_out":16}}',1);
INSERT INTO "history" VALUES(2,2,1,'bob','staff','sge',1799999410.0,1799999410.0,1799999420.0,0,'node2','all.q','','',1,0,30.0,20.0,2.0,24,'{"id":[2,1,1,0],"grant":{"shares":[{"queue":"all.q","host":"node2","slots":1}],"limits":{"grace":60.0},"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1}]},"started_at":1799999410.0,"ended_at":1799999420.0,"outcome":{"cause":"finished","exit_code":3},"final":true,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"usage":{"wall_s":30,"user_s":20,"system_s":2,"peak_memory":1073741824,"blocks_in":8,"blocks_out":16}}',1);
INSERT INTO "history" VALUES(3,3,1,'alice','users','sge',1799999420.0,1799999420.0,1799999430.0,0,'node1','all.q','','',1,0,30.0,20.0,2.0,24,'{"id":[3,1,1,0],"grant":{"shares":[{"queue":"all.q","host":"node1","slots":1}],"limits":{"hard_time":10.0,"grace":60.0},"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1}]},"started_at":1799999420.0,"ended_at":1799999430.0,"outcome":{"cause":"time_limit","signal":9},"final":true,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"usage":{"wall_s":30,"user_s":20,"system_s":2,"peak_memory":1073741824,"blocks_in":8,"blocks_out":16}}',1);
INSERT INTO "history" VALUES(4,6,1,'alice','users','sge',1799999430.0,1799999430.0,1799999430.0,0,'node2','all.q','','',1,0,0.0,0.0,0.0,0,'{"id":[6,1,1,0],"grant":{"shares":[{"queue":"all.q","host":"node2","slots":1}],"limits":{"grace":60.0},"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1}]},"started_at":1799999430.0,"ended_at":1799999430.0,"outcome":{"cause":"deleted","signal":9,"detail":"alice asked for it"},"final":true,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"usage":{}}',1);
INSERT INTO "history" VALUES(5,9,1,'alice','users','sge',1799999430.0,1799999430.0,1799999430.0,0,'node3','all.q','','',1,0,0.0,0.0,0.0,0,'{"id":[9,1,1,0],"grant":{"shares":[{"queue":"all.q","host":"node3","slots":1}],"limits":{"hard_time":7200.0,"grace":60.0},"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1}],"checkpointing":{"name":"saver","directory":"/tmp","occasions":"xm","timeout":600.0,"interval":300.0,"save":"save $job_pid","restart":"resume"}},"started_at":1799999430.0,"ended_at":1799999430.0,"outcome":{"cause":"rescheduled","signal":9},"final":false,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"usage":{},"checkpoints":{"succeeded":2,"events":[{"at":1799999430.0}]}}',1);
INSERT INTO "history" VALUES(6,11,2,'alice','users','sge',1799999430.0,1799999430.0,1799999440.0,1,'node3','all.q','','',1,0,30.0,20.0,2.0,24,'{"id":[11,2,1,0],"grant":{"shares":[{"queue":"all.q","host":"node3","slots":1}],"limits":{"hard_time":7200.0,"grace":60.0},"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1}]},"started_at":1799999430.0,"ended_at":1799999440.0,"outcome":{"cause":"finished","exit_code":0},"final":true,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"usage":{"wall_s":30,"user_s":20,"system_s":2,"peak_memory":1073741824,"blocks_in":8,"blocks_out":16}}',1);
INSERT INTO "history" VALUES(7,11,4,'alice','users','sge',1799999430.0,1799999440.0,1799999450.0,0,'node3','all.q','','',1,0,30.0,20.0,2.0,24,'{"id":[11,4,1,0],"grant":{"shares":[{"queue":"all.q","host":"node3","slots":1}],"limits":{"hard_time":7200.0,"grace":60.0},"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1}]},"started_at":1799999440.0,"ended_at":1799999450.0,"outcome":{"cause":"finished","exit_code":1},"final":true,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"usage":{"wall_s":30,"user_s":20,"system_s":2,"peak_memory":1073741824,"blocks_in":8,"blocks_out":16}}',1);
INSERT INTO "history" VALUES(8,15,1,'alice','users','sge',1799999450.0,1799999450.0,1799999460.0,0,'node1','all.q','','',1,0,30.0,20.0,2.0,24,'{"id":[15,1,1,0],"grant":{"shares":[{"queue":"all.q","host":"node1","slots":1}],"limits":{"grace":60.0},"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1}]},"started_at":1799999450.0,"ended_at":1799999460.0,"outcome":{"cause":"asked_for_error","exit_code":100},"final":false,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"usage":{"wall_s":30,"user_s":20,"system_s":2,"peak_memory":1073741824,"blocks_in":8,"blocks_out":16}}',1);
INSERT INTO "history" VALUES(9,18,1,'alice','users','sge',1799999460.0,1799999460.0,1799999470.0,1,'node1','all.q','','',1,0,30.0,20.0,2.0,24,'{"id":[18,1,1,0],"grant":{"shares":[{"queue":"all.q","host":"node1","slots":1}],"limits":{"grace":60.0},"rerunnable":true,"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1},{"resource":"mem_free","per_job":134217728}]},"started_at":1799999460.0,"ended_at":1799999470.0,"outcome":{"cause":"finished","exit_code":0},"final":true,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"usage":{"wall_s":30,"user_s":20,"system_s":2,"peak_memory":1073741824,"blocks_in":8,"blocks_out":16}}',1);
INSERT INTO "history" VALUES(10,18,3,'alice','users','sge',1799999460.0,1799999460.0,1799999470.0,0,'node3','all.q','','',1,0,0.0,0.0,0.0,0,'{"id":[18,3,1,0],"grant":{"shares":[{"queue":"all.q","host":"node3","slots":1}],"limits":{"grace":60.0},"rerunnable":true,"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1},{"resource":"mem_free","per_job":134217728}]},"started_at":1799999460.0,"ended_at":1799999470.0,"outcome":{"cause":"rescheduled","signal":9},"final":false,"usage":{}}',1);
INSERT INTO "history" VALUES(11,18,4,'alice','users','sge',1799999460.0,1799999460.0,1799999470.0,0,'node1','all.q','','',1,0,0.0,0.0,0.0,0,'{"id":[18,4,1,0],"grant":{"shares":[{"queue":"all.q","host":"node1","slots":1}],"limits":{"grace":60.0},"rerunnable":true,"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1},{"resource":"mem_free","per_job":134217728}]},"started_at":1799999460.0,"ended_at":1799999470.0,"outcome":{"cause":"deleted","signal":9,"detail":"alice asked for it"},"final":true,"usage":{}}',1);
INSERT INTO "history" VALUES(12,19,1,'alice','users','sge',1799999470.0,1799999470.0,1799999480.0,1,'node1','all.q','','',1,0,30.0,20.0,2.0,24,'{"id":[19,1,1,0],"grant":{"shares":[{"queue":"all.q","host":"node1","slots":1}],"limits":{"grace":60.0},"rerunnable":true,"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1},{"resource":"mem_free","per_job":134217728}]},"started_at":1799999470.0,"ended_at":1799999480.0,"outcome":{"cause":"finished","exit_code":0},"final":true,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"usage":{"wall_s":30,"user_s":20,"system_s":2,"peak_memory":1073741824,"blocks_in":8,"blocks_out":16}}',1);
INSERT INTO "history" VALUES(13,22,1,'bob','staff','sge',1799999480.0,1799999480.0,1799999490.0,1,'node1','all.q','','',1,0,30.0,20.0,2.0,24,'{"id":[22,1,1,0],"grant":{"shares":[{"queue":"all.q","host":"node1","slots":1}],"limits":{"grace":60.0},"rerunnable":true,"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1},{"resource":"mem_free","per_job":134217728}]},"started_at":1799999480.0,"ended_at":1799999490.0,"outcome":{"cause":"finished","exit_code":0},"final":true,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"usage":{"wall_s":30,"user_s":20,"system_s":2,"peak_memory":1073741824,"blocks_in":8,"blocks_out":16}}',1);
CREATE TABLE hosts (name TEXT PRIMARY KEY, record TEXT NOT NULL);
INSERT INTO "hosts" VALUES('node1','{"facts":{"name":"node1","slots":8,"memory":17179869184,"arch":"lx-amd64","disk":107374182400}}');
INSERT INTO "hosts" VALUES('node2','{"facts":{"name":"node2","slots":8,"memory":17179869184,"arch":"lx-amd64","disk":107374182400}}');
INSERT INTO "hosts" VALUES('node3','{"facts":{"name":"node3","slots":8,"memory":17179869184,"arch":"lx-amd64","disk":107374182400}}');
CREATE TABLE interventions (position INTEGER PRIMARY KEY, job INTEGER NOT NULL, record TEXT NOT NULL);
INSERT INTO "interventions" VALUES(1,5,'{"job":5,"at":1799999430.0,"act":"deleted","by":"alice","tasks":[[1,2]]}');
INSERT INTO "interventions" VALUES(2,6,'{"job":6,"at":1799999430.0,"act":"deleted","by":"alice","tasks":[[1,2]]}');
INSERT INTO "interventions" VALUES(3,8,'{"job":8,"at":1799999430.0,"act":"suspended","by":"alice","tasks":[[1,2]]}');
INSERT INTO "interventions" VALUES(4,9,'{"job":9,"at":1799999430.0,"act":"rescheduled","by":"alice","tasks":[[1,2]]}');
INSERT INTO "interventions" VALUES(5,11,'{"job":11,"at":1799999450.0,"act":"deleted","by":"alice","tasks":[[10,12]]}');
INSERT INTO "interventions" VALUES(6,11,'{"job":11,"at":1799999450.0,"act":"held","by":"alice","tasks":[[12,14]]}');
INSERT INTO "interventions" VALUES(7,14,'{"job":14,"at":1799999450.0,"act":"held","by":"alice","tasks":[[1,2]]}');
INSERT INTO "interventions" VALUES(8,18,'{"job":18,"at":1799999400.0,"act":"rescheduled","by":"alice","tasks":[[3,4]]}');
INSERT INTO "interventions" VALUES(9,18,'{"job":18,"at":1799999400.0,"act":"held","by":"alice","tasks":[[3,4]]}');
INSERT INTO "interventions" VALUES(10,18,'{"job":18,"at":1799999400.0,"act":"altered","by":"alice","tasks":[[3,4]]}');
INSERT INTO "interventions" VALUES(11,18,'{"job":18,"at":1799999400.0,"act":"deleted","by":"alice","tasks":[[4,5]]}');
CREATE TABLE jobs (
        id INTEGER PRIMARY KEY,
        uid INTEGER NOT NULL,
        request_key TEXT NOT NULL,
        owner TEXT NOT NULL,
        unix_group TEXT NOT NULL,
        account TEXT NOT NULL,
        name TEXT NOT NULL,
        record TEXT NOT NULL,
        submitted_at REAL NOT NULL,
        UNIQUE (uid, request_key)
    );
INSERT INTO "jobs" VALUES(1,1000,'0','alice','users','grant7','succeeded','{"id":1,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999400.0,"spec":{"name":"succeeded","command":"job","directory":"/home/alice","environment":{"TERM":"","TEXT":"\u00e9\udcff"},"request":{},"rerun_code":99,"error_code":100,"project":"survey","account":"grant7","origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"mail_events":"e","mail_to":["alice"],"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"0"}',1799999400.0);
INSERT INTO "jobs" VALUES(2,1001,'1','bob','staff','sge','failed','{"id":2,"owner":{"uid":1001,"user":"bob","gid":1001,"group":"staff"},"submitted_at":1799999410.0,"spec":{"name":"failed","command":"job","environment":{"TERM":""},"request":{},"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"1"}',1799999410.0);
INSERT INTO "jobs" VALUES(3,1000,'2','alice','users','sge','overran','{"id":3,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999420.0,"spec":{"name":"overran","command":"job","environment":{"TERM":""},"request":{"resources":[["h_rt","10"]]},"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"2"}',1799999420.0);
INSERT INTO "jobs" VALUES(4,1001,'3','bob','staff','sge','cancelled','{"id":4,"owner":{"uid":1001,"user":"bob","gid":1001,"group":"staff"},"submitted_at":1799999430.0,"spec":{"name":"cancelled","command":"job","environment":{"TERM":""},"request":{},"dependencies":[{"after":"success","reference":"2"}],"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"3","predecessors":{"success":[2]}}',1799999430.0);
INSERT INTO "jobs" VALUES(5,1000,'4','alice','users','sge','deleted_waiting','{"id":5,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999430.0,"spec":{"name":"deleted_waiting","command":"job","environment":{"TERM":""},"request":{},"held":true,"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"4"}',1799999430.0);
INSERT INTO "jobs" VALUES(6,1000,'5','alice','users','sge','deleted_running','{"id":6,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999430.0,"spec":{"name":"deleted_running","command":"job","environment":{"TERM":""},"request":{},"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"5"}',1799999430.0);
INSERT INTO "jobs" VALUES(7,1000,'6','alice','users','sge','running','{"id":7,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999430.0,"spec":{"name":"running","command":"job","environment":{"TERM":""},"request":{"resources":[["licence","1"],["h_rt","7200"],["h_vmem","1G"]]},"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"6"}',1799999430.0);
INSERT INTO "jobs" VALUES(8,1000,'7','alice','users','sge','suspended','{"id":8,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999430.0,"spec":{"name":"suspended","command":"job","environment":{"TERM":""},"request":{"resources":[["h_rt","7200"]]},"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"7"}',1799999430.0);
INSERT INTO "jobs" VALUES(9,1000,'8','alice','users','sge','checkpointed','{"id":9,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999430.0,"spec":{"name":"checkpointed","command":"job","environment":{"TERM":""},"request":{"resources":[["h_rt","7200"]],"checkpointing":"saver"},"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"context":{"STEP":"12"},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"8"}',1799999430.0);
INSERT INTO "jobs" VALUES(10,1000,'9','alice','users','sge','parallel','{"id":10,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999430.0,"spec":{"name":"parallel","command":"job","environment":{"TERM":""},"request":{"resources":[["h_rt","7200"]],"pe":"spread","slots":[[2,2]]},"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"9"}',1799999430.0);
INSERT INTO "jobs" VALUES(11,1000,'10','alice','users','sge','array','{"id":11,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999430.0,"spec":{"name":"array","command":"job","environment":{"TERM":""},"array":{"first":2,"last":12,"step":2},"max_running":1,"request":{"resources":[["h_rt","7200"]]},"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"10"}',1799999430.0);
INSERT INTO "jobs" VALUES(12,1000,'11','alice','users','sge','waiting','{"id":12,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999450.0,"spec":{"name":"waiting","command":"job","environment":{"TERM":""},"request":{"resources":[["licence","1"],["h_rt","60"]]},"priority":-5,"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"11"}',1799999450.0);
INSERT INTO "jobs" VALUES(13,1000,'12','alice','users','sge','dependent','{"id":13,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999450.0,"spec":{"name":"dependent","command":"job","environment":{"TERM":""},"request":{},"dependencies":[{"after":"success","reference":"12"}],"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"12","predecessors":{"success":[12]}}',1799999450.0);
INSERT INTO "jobs" VALUES(14,1000,'13','alice','users','sge','held','{"id":14,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999450.0,"spec":{"name":"held","command":"job","environment":{"TERM":""},"request":{},"held":true,"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"13"}',1799999450.0);
INSERT INTO "jobs" VALUES(15,1000,'14','alice','users','sge','error','{"id":15,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999450.0,"spec":{"name":"error","command":"job","environment":{"TERM":""},"request":{},"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"14"}',1799999450.0);
INSERT INTO "jobs" VALUES(16,1000,'15','alice','users','sge','later','{"id":16,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999460.0,"spec":{"name":"later","command":"job","environment":{"TERM":""},"request":{},"not_before":1800086400.0,"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"15"}',1799999460.0);
INSERT INTO "jobs" VALUES(17,1000,'16','alice','users','sge','booked','{"id":17,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999460.0,"spec":{"name":"booked","command":"job","environment":{"TERM":""},"request":{"reservation":1},"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"16"}',1799999460.0);
INSERT INTO "jobs" VALUES(18,1000,'17','alice','users','sge','cluster','{"id":18,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999460.0,"spec":{"name":"cluster","command":"/bin/job","arguments":["0"],"through_shell":false,"directory":"/home/alice","array":{"first":1,"last":5},"request":{},"rerunnable":true,"origin":{"host":"node1"},"ads":{"count":5,"common":{"Cmd":"\"/bin/job\"","UserLog":"\"/home/alice/log\"","JobBatchName":"\"cluster\"","Iwd":"\"/home/alice\"","maxRunTime":"172800","PeriodicRemove":"(JobStatus == 2 && time() - JobCurrentStartDate > maxRunTime)"},"varying":{"Arguments":["\"0\"","\"1\"","\"2\"","\"3\"","\"4\""]}},"rulings":[{"setting":"max_run_time","effect":"maxRunTime is at most 172800 s"},{"setting":"max_run_time","effect":"PeriodicRemove also holds if JobStatus == 2 && time() - JobCurrentStartDate > maxRunTime"}],"terms":{"max_run_time":172800}},"request_key":"17"}',1799999460.0);
INSERT INTO "jobs" VALUES(19,1000,'18','alice','users','sge','kept','{"id":19,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999470.0,"spec":{"name":"kept","command":"/bin/job","through_shell":false,"request":{},"rerunnable":true,"origin":{"host":"node1"},"ads":{"count":1,"common":{"Cmd":"\"/bin/job\"","UserLog":"\"/home/alice/log\"","JobBatchName":"\"kept\"","LeaveJobInQueue":"true","maxRunTime":"172800","PeriodicRemove":"(JobStatus == 2 && time() - JobCurrentStartDate > maxRunTime)"}},"rulings":[{"setting":"max_run_time","effect":"maxRunTime is at most 172800 s"},{"setting":"max_run_time","effect":"PeriodicRemove also holds if JobStatus == 2 && time() - JobCurrentStartDate > maxRunTime"}],"terms":{"max_run_time":172800}},"request_key":"18"}',1799999470.0);
INSERT INTO "jobs" VALUES(20,1000,'19','alice','users','sge','routed_waiting','{"id":20,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999480.0,"spec":{"name":"routed_waiting","command":"job","environment":{"TERM":""},"request":{"queues":["pool"]},"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"19"}',1799999480.0);
INSERT INTO "jobs" VALUES(21,1000,'20','alice','users','sge','routed_running','{"id":21,"owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999480.0,"spec":{"name":"routed_running","command":"job","environment":{"TERM":""},"request":{"queues":["pool"]},"rerun_code":99,"error_code":100,"origin":{"directory":"/home/alice","variables":{"TZ":"UTC"}},"rulings":[{"setting":"max_run_time","effect":"it is removed after 172800 s"}],"terms":{"max_run_time":172800}},"request_key":"20"}',1799999480.0);
INSERT INTO "jobs" VALUES(22,1001,'rsl:22','bob','staff','sge','grid_done','{"id":22,"owner":{"uid":1001,"user":"bob","gid":1001,"group":"staff"},"submitted_at":1799999480.0,"spec":{"name":"grid_done","command":"/bin/grid_done","through_shell":false,"directory":"/home/bob","request":{"queues":["all.q"]},"rerunnable":true,"origin":{"host":"node1","directory":"/home/bob"},"ads":{"count":1,"common":{"JobUniverse":"5","Iwd":"\"/home/bob\"","Cmd":"\"/bin/grid_done\"","Arguments":"\"\"","In":"\"/dev/null\"","TransferIn":"false","RequestCpus":"1","Environment":"\"GLOBUS_GRAM_JOB_CONTACT=22 HOME=/home/bob LOGNAME=bob PATH=/bin:/usr/bin\"","UserLog":"\"/srv/grid/22/events.log\"","Out":"\"/dev/null\"","TransferOut":"false","Err":"\"/dev/null\"","TransferErr":"false","ShouldTransferFiles":"\"IF_NEEDED\"","WhenToTransferOutput":"\"ON_EXIT\"","JobPrio":"0","JobNotification":"0","Rank":"0.0","MinHosts":"1","MaxHosts":"1","LeaveJobInQueue":"false","ExecutableSize":"0","RequestDisk":"MAX({ 1024,(TransferInputSizeMB + 1) * 1.25 }) * 1024","ImageSize":"0","DiskUsage":"0","TransferInputSizeMB":"0","FileSystemDomain":"\"node1\"","Requirements":"(TARGET.Arch == \"X86_64\") && (TARGET.OpSys == \"LINUX\") && (TARGET.Disk >= RequestDisk) && (TARGET.Memory >= RequestMemory) && ((TARGET.FileSystemDomain == MY.FileSystemDomain) || (TARGET.HasFileTransfer))","DiskUsage_RAW":"0","ImageSize_RAW":"0","ExecutableSize_RAW":"0","maxRunTime":"172800","PeriodicRemove":"(JobStatus == 2 && time() - JobCurrentStartDate > maxRunTime)"}},"grid":{"identity":{"issuer":"https://issuer.example.org","subject":"subject-1","groups":["/lab"],"vo":"lab"},"gram":{"rsl":"&(executable=/bin/grid_done)","directory":"/srv/grid/22"}},"rulings":[{"setting":"queue","effect":"it goes to all.q"},{"setting":"max_run_time","effect":"maxRunTime is at most 172800 s"},{"setting":"max_run_time","effect":"PeriodicRemove also holds if JobStatus == 2 && time() - JobCurrentStartDate > maxRunTime"},{"setting":"environment","effect":"it gets SITE, unless it sets them"}],"terms":{"max_run_time":172800,"queue":"all.q","environment":{"SITE":"lab"}}},"request_key":"rsl:22"}',1799999480.0);
INSERT INTO "jobs" VALUES(23,1001,'rsl:23','bob','staff','sge','grid','{"id":23,"owner":{"uid":1001,"user":"bob","gid":1001,"group":"staff"},"submitted_at":1799999490.0,"spec":{"name":"grid","command":"/bin/grid","through_shell":false,"directory":"/home/bob","request":{"queues":["all.q"]},"rerunnable":true,"origin":{"host":"node1","directory":"/home/bob"},"ads":{"count":1,"common":{"JobUniverse":"5","Iwd":"\"/home/bob\"","Cmd":"\"/bin/grid\"","Arguments":"\"\"","In":"\"/dev/null\"","TransferIn":"false","RequestCpus":"1","Environment":"\"GLOBUS_GRAM_JOB_CONTACT=23 HOME=/home/bob LOGNAME=bob PATH=/bin:/usr/bin\"","UserLog":"\"/srv/grid/23/events.log\"","Out":"\"/dev/null\"","TransferOut":"false","Err":"\"/dev/null\"","TransferErr":"false","ShouldTransferFiles":"\"IF_NEEDED\"","WhenToTransferOutput":"\"ON_EXIT\"","JobPrio":"0","JobNotification":"0","Rank":"0.0","MinHosts":"1","MaxHosts":"1","LeaveJobInQueue":"false","ExecutableSize":"0","RequestDisk":"MAX({ 1024,(TransferInputSizeMB + 1) * 1.25 }) * 1024","ImageSize":"0","DiskUsage":"0","TransferInputSizeMB":"0","FileSystemDomain":"\"node1\"","Requirements":"(TARGET.Arch == \"X86_64\") && (TARGET.OpSys == \"LINUX\") && (TARGET.Disk >= RequestDisk) && (TARGET.Memory >= RequestMemory) && ((TARGET.FileSystemDomain == MY.FileSystemDomain) || (TARGET.HasFileTransfer))","DiskUsage_RAW":"0","ImageSize_RAW":"0","ExecutableSize_RAW":"0","maxRunTime":"172800","PeriodicRemove":"(JobStatus == 2 && time() - JobCurrentStartDate > maxRunTime)"}},"grid":{"identity":{"issuer":"https://issuer.example.org","subject":"subject-1","groups":["/lab"],"vo":"lab"},"gram":{"rsl":"&(executable=/bin/grid)(file_stage_in=(/srv/input input))(file_clean_up=input)","directory":"/srv/grid/23","stage_in":[["/srv/input","/home/bob/input"]],"clean_up":["/home/bob/input"]}},"rulings":[{"setting":"queue","effect":"it goes to all.q"},{"setting":"max_run_time","effect":"maxRunTime is at most 172800 s"},{"setting":"max_run_time","effect":"PeriodicRemove also holds if JobStatus == 2 && time() - JobCurrentStartDate > maxRunTime"},{"setting":"environment","effect":"it gets SITE, unless it sets them"}],"terms":{"max_run_time":172800,"queue":"all.q","environment":{"SITE":"lab"}}},"request_key":"rsl:23"}',1799999490.0);
CREATE TABLE journal (position INTEGER PRIMARY KEY, count INTEGER NOT NULL, record TEXT NOT NULL);
INSERT INTO "journal" VALUES(2,2,'[["submitted",1799999400.0,1,1000,[1,1],[[1,2]],null,null,null],["started",1799999400.0,1,1000,[1,1],[[1,2]],null,"node2",null]]');
INSERT INTO "journal" VALUES(4,2,'[["ended",1799999410.0,1,1000,[1,1],[[1,2]],{"cause":"finished","exit_code":0},null,null],["finished",1799999410.0,1,1000,[1,1],[[1,2]],{"cause":"finished","exit_code":0},null,null]]');
INSERT INTO "journal" VALUES(6,2,'[["submitted",1799999410.0,2,1001,[1,1],[[1,2]],null,null,null],["started",1799999410.0,2,1001,[1,1],[[1,2]],null,"node2",null]]');
INSERT INTO "journal" VALUES(8,2,'[["ended",1799999420.0,2,1001,[1,1],[[1,2]],{"cause":"finished","exit_code":3},null,null],["finished",1799999420.0,2,1001,[1,1],[[1,2]],{"cause":"finished","exit_code":3},null,null]]');
INSERT INTO "journal" VALUES(10,2,'[["submitted",1799999420.0,3,1000,[1,1],[[1,2]],null,null,null],["started",1799999420.0,3,1000,[1,1],[[1,2]],null,"node1",null]]');
INSERT INTO "journal" VALUES(12,2,'[["ended",1799999430.0,3,1000,[1,1],[[1,2]],{"cause":"time_limit","signal":9},null,null],["finished",1799999430.0,3,1000,[1,1],[[1,2]],{"cause":"time_limit","signal":9},null,null]]');
INSERT INTO "journal" VALUES(15,3,'[["submitted",1799999430.0,4,1001,[1,1],[[1,2]],null,null,null],["ended",1799999430.0,4,1001,[1,1],[[1,2]],{"cause":"predecessor_failed","detail":"its predecessor 2 (failed) failed (exited with code 3)"},null,null],["finished",1799999430.0,4,1001,[1,1],[[1,2]],{"cause":"predecessor_failed","detail":"its predecessor 2 (failed) failed (exited with code 3)"},null,null]]');
INSERT INTO "journal" VALUES(17,2,'[["submitted",1799999430.0,5,1000,[1,1],[[1,2]],null,null,null],["held",1799999430.0,5,1000,[1,1],[[1,2]],null,null,"submitted on hold"]]');
INSERT INTO "journal" VALUES(19,2,'[["removed",1799999430.0,5,1000,[1,1],[[1,2]],{"cause":"deleted","detail":"alice asked for it"},null,null],["finished",1799999430.0,5,1000,[1,1],[[1,2]],{"cause":"deleted","detail":"alice asked for it"},null,null]]');
INSERT INTO "journal" VALUES(21,2,'[["submitted",1799999430.0,6,1000,[1,1],[[1,2]],null,null,null],["started",1799999430.0,6,1000,[1,1],[[1,2]],null,"node2",null]]');
INSERT INTO "journal" VALUES(23,2,'[["removed",1799999430.0,6,1000,[1,1],[[1,2]],{"cause":"deleted","signal":9,"detail":"alice asked for it"},null,null],["finished",1799999430.0,6,1000,[1,1],[[1,2]],{"cause":"deleted","signal":9,"detail":"alice asked for it"},null,null]]');
INSERT INTO "journal" VALUES(25,2,'[["submitted",1799999430.0,7,1000,[1,1],[[1,2]],null,null,null],["started",1799999430.0,7,1000,[1,1],[[1,2]],null,"node1",null]]');
INSERT INTO "journal" VALUES(27,2,'[["submitted",1799999430.0,8,1000,[1,1],[[1,2]],null,null,null],["started",1799999430.0,8,1000,[1,1],[[1,2]],null,"node2",null]]');
INSERT INTO "journal" VALUES(30,3,'[["suspended",1799999430.0,8,1000,[1,1],[[1,2]],null,null,null],["submitted",1799999430.0,9,1000,[1,1],[[1,2]],null,null,null],["started",1799999430.0,9,1000,[1,1],[[1,2]],null,"node3",null]]');
INSERT INTO "journal" VALUES(32,2,'[["requeued",1799999430.0,9,1000,[1,1],[[1,2]],{"cause":"rescheduled","signal":9},null,null],["started",1799999430.0,9,1000,[1,1],[[1,2]],null,"node3",null]]');
INSERT INTO "journal" VALUES(34,2,'[["submitted",1799999430.0,10,1000,[1,1],[[1,2]],null,null,null],["started",1799999430.0,10,1000,[1,1],[[1,2]],null,"node1",null]]');
INSERT INTO "journal" VALUES(36,2,'[["submitted",1799999430.0,11,1000,[2,2],[[2,14]],null,null,null],["started",1799999430.0,11,1000,[2,2],[[2,4]],null,"node3",null]]');
INSERT INTO "journal" VALUES(38,2,'[["ended",1799999440.0,11,1000,[2,2],[[2,4]],{"cause":"finished","exit_code":0},null,null],["started",1799999440.0,11,1000,[2,2],[[4,6]],null,"node3",null]]');
INSERT INTO "journal" VALUES(40,2,'[["ended",1799999450.0,11,1000,[2,2],[[4,6]],{"cause":"finished","exit_code":1},null,null],["started",1799999450.0,11,1000,[2,2],[[6,8]],null,"node3",null]]');
INSERT INTO "journal" VALUES(41,1,'[["removed",1799999450.0,11,1000,[2,2],[[10,12]],{"cause":"deleted","detail":"alice asked for it"},null,null]]');
INSERT INTO "journal" VALUES(42,1,'[["held",1799999450.0,11,1000,[2,2],[[12,14]],null,null,"via qhold (by user alice)"]]');
INSERT INTO "journal" VALUES(43,1,'[["submitted",1799999450.0,12,1000,[1,1],[[1,2]],null,null,null]]');
INSERT INTO "journal" VALUES(44,1,'[["submitted",1799999450.0,13,1000,[1,1],[[1,2]],null,null,null]]');
INSERT INTO "journal" VALUES(46,2,'[["submitted",1799999450.0,14,1000,[1,1],[[1,2]],null,null,null],["held",1799999450.0,14,1000,[1,1],[[1,2]],null,null,"submitted on hold"]]');
INSERT INTO "journal" VALUES(48,2,'[["submitted",1799999450.0,15,1000,[1,1],[[1,2]],null,null,null],["started",1799999450.0,15,1000,[1,1],[[1,2]],null,"node1",null]]');
INSERT INTO "journal" VALUES(49,1,'[["error",1799999460.0,15,1000,[1,1],[[1,2]],{"cause":"asked_for_error","exit_code":100},null,null]]');
INSERT INTO "journal" VALUES(50,1,'[["submitted",1799999460.0,16,1000,[1,1],[[1,2]],null,null,null]]');
INSERT INTO "journal" VALUES(51,1,'[["submitted",1799999460.0,17,1000,[1,1],[[1,2]],null,null,null]]');
INSERT INTO "journal" VALUES(57,6,'[["submitted",1799999460.0,18,1000,[1,1],[[1,6]],null,null,null],["started",1799999460.0,18,1000,[1,1],[[1,2]],null,"node1",null],["started",1799999460.0,18,1000,[1,1],[[2,3]],null,"node2",null],["started",1799999460.0,18,1000,[1,1],[[3,4]],null,"node3",null],["started",1799999460.0,18,1000,[1,1],[[4,5]],null,"node1",null],["started",1799999460.0,18,1000,[1,1],[[5,6]],null,"node2",null]]');
INSERT INTO "journal" VALUES(58,1,'[["ended",1799999470.0,18,1000,[1,1],[[1,2]],{"cause":"finished","exit_code":0},null,null]]');
INSERT INTO "journal" VALUES(59,1,'[["held",1799999400.0,18,1000,[1,1],[[3,4]],null,null,"later (by user alice)"]]');
INSERT INTO "journal" VALUES(60,1,'[["requeued",1799999470.0,18,1000,[1,1],[[3,4]],{"cause":"rescheduled","signal":9},null,null]]');
INSERT INTO "journal" VALUES(61,1,'[["edited",1799999400.0,18,1000,[1,1],[[3,4]],null,null,null]]');
INSERT INTO "journal" VALUES(62,1,'[["removed",1799999470.0,18,1000,[1,1],[[4,5]],{"cause":"deleted","signal":9,"detail":"alice asked for it"},null,null]]');
INSERT INTO "journal" VALUES(64,2,'[["submitted",1799999470.0,19,1000,[1,1],[[1,2]],null,null,null],["started",1799999470.0,19,1000,[1,1],[[1,2]],null,"node1",null]]');
INSERT INTO "journal" VALUES(66,2,'[["ended",1799999480.0,19,1000,[1,1],[[1,2]],{"cause":"finished","exit_code":0},null,null],["finished",1799999480.0,19,1000,[1,1],[[1,2]],{"cause":"finished","exit_code":0},null,null]]');
INSERT INTO "journal" VALUES(67,1,'[["submitted",1799999480.0,20,1000,[1,1],[[1,2]],null,null,null]]');
INSERT INTO "journal" VALUES(68,1,'[["submitted",1799999480.0,21,1000,[1,1],[[1,2]],null,null,null]]');
INSERT INTO "journal" VALUES(69,1,'[["started",1799999480.0,21,1000,[1,1],[[1,2]],null,"worker9",null]]');
INSERT INTO "journal" VALUES(71,2,'[["submitted",1799999480.0,22,1001,[1,1],[[1,2]],null,null,null],["started",1799999480.0,22,1001,[1,1],[[1,2]],null,"node1",null]]');
INSERT INTO "journal" VALUES(73,2,'[["ended",1799999490.0,22,1001,[1,1],[[1,2]],{"cause":"finished","exit_code":0},null,null],["finished",1799999490.0,22,1001,[1,1],[[1,2]],{"cause":"finished","exit_code":0},null,null]]');
INSERT INTO "journal" VALUES(75,2,'[["submitted",1799999490.0,23,1001,[1,1],[[1,2]],null,null,null],["started",1799999490.0,23,1001,[1,1],[[1,2]],null,"node1",null]]');
CREATE TABLE masters (epoch INTEGER PRIMARY KEY, token TEXT NOT NULL, seat TEXT NOT NULL);
INSERT INTO "masters" VALUES(1,'00000000000000000000000000000000.1799999400.00000000000000000000000000000000','');
CREATE TABLE outbox (
        position INTEGER PRIMARY KEY, uid INTEGER NOT NULL, gid INTEGER NOT NULL, record TEXT NOT NULL
    );
INSERT INTO "outbox" VALUES(1,1000,1000,'{"position":1,"job":18,"zone":null,"xml":false,"entries":[[1799999460.0,"000 (018.",".000) "," Job submitted from host: <node1:0?alias=node1>\n...\n"]],"logs":{"/home/alice/log":[0,1,2,3,4]}}');
CREATE TABLE procs (
        position INTEGER PRIMARY KEY,
        job INTEGER NOT NULL,
        task INTEGER NOT NULL,
        in_history BOOLEAN NOT NULL,
        record TEXT NOT NULL,
        UNIQUE (job, task)
    );
INSERT INTO "procs" VALUES(1,18,1,1,'{"since":1799999470.0,"last_status":2,"ended":4,"runs":{"matches":1,"starts":1,"completions":1,"first_start":1799999460.0,"last_start":1799999460.0,"last_host":"slot1_3@node1","wall_s":10.0,"last_wall_s":10.0,"user_s":20,"system_s":2,"last_user_s":20,"last_system_s":2,"peak_memory":1073741824,"exit_code":0}}');
INSERT INTO "procs" VALUES(4,18,3,0,'{"since":1799999400.0,"last_status":2,"hold":{"text":"later (by user alice)","code":1},"holds":{"1":1},"runs":{"matches":1,"starts":1,"first_start":1799999460.0,"last_start":1799999460.0,"last_host":"slot1_3@node3","wall_s":10.0,"last_wall_s":10.0},"edits":{"colour":["Colour","\"red\""]}}');
INSERT INTO "procs" VALUES(6,18,4,1,'{"since":1799999470.0,"last_status":2,"remove_reason":"via condor_rm (by user alice)","ended":3,"runs":{"matches":1,"starts":1,"first_start":1799999460.0,"last_start":1799999460.0,"last_host":"slot1_4@node1","wall_s":10.0,"last_wall_s":10.0}}');
INSERT INTO "procs" VALUES(7,19,1,0,'{"since":1799999480.0,"last_status":2,"ended":4,"kept":true,"runs":{"matches":1,"starts":1,"completions":1,"first_start":1799999470.0,"last_start":1799999470.0,"last_host":"slot1_3@node1","wall_s":10.0,"last_wall_s":10.0,"user_s":20,"system_s":2,"last_user_s":20,"last_system_s":2,"peak_memory":1073741824,"exit_code":0}}');
INSERT INTO "procs" VALUES(8,22,1,1,'{"since":1799999490.0,"last_status":2,"ended":4,"runs":{"matches":1,"starts":1,"completions":1,"first_start":1799999480.0,"last_start":1799999480.0,"last_host":"slot1_3@node1","wall_s":10.0,"last_wall_s":10.0,"user_s":20,"system_s":2,"last_user_s":20,"last_system_s":2,"peak_memory":1073741824,"exit_code":0}}');
CREATE TABLE progress (
        job INTEGER PRIMARY KEY, finished BOOLEAN NOT NULL, ended_at REAL, failure TEXT, record TEXT NOT NULL
    );
INSERT INTO "progress" VALUES(1,1,1799999410.0,NULL,'{"unfinished":[[]],"succeeded":1,"ended_at":1799999410.0}');
INSERT INTO "progress" VALUES(2,1,1799999420.0,'finished','{"unfinished":[[]],"failed":1,"first_failure":{"task":1,"outcome":{"cause":"finished","exit_code":3}},"ended_at":1799999420.0}');
INSERT INTO "progress" VALUES(3,1,1799999430.0,'time_limit','{"unfinished":[[]],"failed":1,"first_failure":{"task":1,"outcome":{"cause":"time_limit","signal":9}},"ended_at":1799999430.0}');
INSERT INTO "progress" VALUES(4,1,1799999430.0,'predecessor_failed','{"unfinished":[[]],"dropped":{"predecessor_failed":{"tasks":[[1,2]],"outcome":{"cause":"predecessor_failed","detail":"its predecessor 2 (failed) failed (exited with code 3)"},"at":1799999430.0}},"first_failure":{"task":1,"outcome":{"cause":"predecessor_failed","detail":"its predecessor 2 (failed) failed (exited with code 3)"}},"ended_at":1799999430.0}');
INSERT INTO "progress" VALUES(5,1,1799999430.0,'deleted','{"unfinished":[[]],"dropped":{"deleted":{"tasks":[[1,2]],"outcome":{"cause":"deleted","detail":"alice asked for it"},"at":1799999430.0}},"first_failure":{"task":1,"outcome":{"cause":"deleted","detail":"alice asked for it"}},"ended_at":1799999430.0}');
INSERT INTO "progress" VALUES(6,1,1799999430.0,'deleted','{"unfinished":[[]],"failed":1,"first_failure":{"task":1,"outcome":{"cause":"deleted","signal":9,"detail":"alice asked for it"}},"ended_at":1799999430.0}');
INSERT INTO "progress" VALUES(7,0,NULL,NULL,'{"unfinished":[[1,2]]}');
INSERT INTO "progress" VALUES(8,0,NULL,NULL,'{"unfinished":[[1,2]]}');
INSERT INTO "progress" VALUES(9,0,NULL,NULL,'{"unfinished":[[1,2]],"attempts":[[[1,[[1,2]]]]],"runs":[[[1,[[1,2]]]]]}');
INSERT INTO "progress" VALUES(10,0,NULL,NULL,'{"unfinished":[[1,2]]}');
INSERT INTO "progress" VALUES(11,0,NULL,'finished','{"unfinished":[[6,10,12,14]],"holds":{"user":[[12,14]]},"succeeded":1,"failed":1,"dropped":{"deleted":{"tasks":[[10,12]],"outcome":{"cause":"deleted","detail":"alice asked for it"},"at":1799999450.0}},"first_failure":{"task":4,"outcome":{"cause":"finished","exit_code":1}}}');
INSERT INTO "progress" VALUES(12,0,NULL,NULL,'{"unfinished":[[1,2]]}');
INSERT INTO "progress" VALUES(13,0,NULL,NULL,'{"unfinished":[[1,2]]}');
INSERT INTO "progress" VALUES(14,0,NULL,NULL,'{"unfinished":[[1,2]],"holds":{"user":[[1,2]],"operator":[[1,2]]}}');
INSERT INTO "progress" VALUES(15,0,NULL,NULL,'{"unfinished":[[1,2]],"in_error":[[1,2]],"errors":[{"task":1,"outcome":{"cause":"asked_for_error","exit_code":100}}],"attempts":[[[1,[[1,2]]]]],"runs":[[[1,[[1,2]]]]],"legacies":{"1":{"ran_s":10.0}}}');
INSERT INTO "progress" VALUES(16,0,NULL,NULL,'{"unfinished":[[1,2]]}');
INSERT INTO "progress" VALUES(17,0,NULL,NULL,'{"unfinished":[[1,2]]}');
INSERT INTO "progress" VALUES(18,0,NULL,'deleted','{"unfinished":[[2,4,5,6]],"holds":{"user":[[3,4]]},"attempts":[[[1,[[3,4]]]]],"runs":[[[1,[[3,4]]]]],"legacies":{"3":{"restart_code":1,"ran_s":10.0}},"succeeded":1,"failed":1,"first_failure":{"task":4,"outcome":{"cause":"deleted","signal":9,"detail":"alice asked for it"}}}');
INSERT INTO "progress" VALUES(19,1,1799999480.0,NULL,'{"unfinished":[[]],"succeeded":1,"ended_at":1799999480.0}');
INSERT INTO "progress" VALUES(20,0,NULL,NULL,'{"unfinished":[[1,2]]}');
INSERT INTO "progress" VALUES(21,0,NULL,NULL,'{"unfinished":[[1,2]]}');
INSERT INTO "progress" VALUES(22,1,1799999490.0,NULL,'{"unfinished":[[]],"succeeded":1,"ended_at":1799999490.0}');
INSERT INTO "progress" VALUES(23,0,NULL,NULL,'{"unfinished":[[1,2]]}');
CREATE TABLE receipts (id TEXT PRIMARY KEY, uid INTEGER NOT NULL, at REAL NOT NULL, record TEXT NOT NULL);
INSERT INTO "receipts" VALUES('transaction-1',1000,1799999490.0,'{"submitted":[{"id":1,"name":"succeeded","tasks":1,"warnings":[]}],"changes":[]}');
CREATE TABLE running (
        job INTEGER, task INTEGER, attempt INTEGER, part INTEGER, record TEXT NOT NULL,
        PRIMARY KEY (job, task, attempt, part)
    ) WITHOUT ROWID;
INSERT INTO "running" VALUES(7,1,1,0,'{"id":[7,1,1,0],"grant":{"shares":[{"queue":"all.q","host":"node1","slots":1}],"limits":{"hard_time":7200.0,"grace":60.0,"memory":1073741824.0,"memory_name":"h_vmem"},"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1},{"resource":"licence","per_job":1.0},{"resource":"mem_free","per_slot":1073741824.0}]},"boot":"1","started_at":1799999430.0,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"executing_since":1799999430.0}');
INSERT INTO "running" VALUES(8,1,1,0,'{"id":[8,1,1,0],"grant":{"shares":[{"queue":"all.q","host":"node2","slots":1}],"limits":{"hard_time":7200.0,"grace":60.0},"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1}]},"boot":"1","started_at":1799999430.0,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"wishes":{"suspended":true,"evict":null,"checkpoints":0,"held":false,"withdraw":false,"releases":0},"suspended_by":["user"],"executing_since":1799999430.0}');
INSERT INTO "running" VALUES(9,1,2,0,'{"id":[9,1,2,0],"grant":{"shares":[{"queue":"all.q","host":"node3","slots":1}],"limits":{"hard_time":7200.0,"grace":60.0},"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1}],"checkpointing":{"name":"saver","directory":"/tmp","occasions":"xm","timeout":600.0,"interval":300.0,"save":"save $job_pid","restart":"resume"}},"boot":"1","started_at":1799999430.0,"restarts":1,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"legacy":{"checkpoints":2,"first_host":"node3","last_host":"node3","restart_code":1,"ran_s":0.0},"executing_since":1799999430.0}');
INSERT INTO "running" VALUES(10,1,1,0,'{"id":[10,1,1,0],"grant":{"shares":[{"queue":"all.q","host":"node1","slots":1},{"queue":"all.q","host":"node2","slots":1}],"limits":{"hard_time":7200.0,"grace":60.0},"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1}],"parallel":{"name":"spread","controls_hosts":true}},"boot":"1","started_at":1799999430.0,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"parts_started":1,"slot":2,"executing_since":1799999430.0}');
INSERT INTO "running" VALUES(10,1,1,1,'{"id":[10,1,1,1],"grant":{"shares":[{"queue":"all.q","host":"node2","slots":1}],"limits":{},"parallel":{"name":"spread","controls_hosts":true}},"boot":"1","started_at":1799999430.0,"part":{"spec":{"name":"rank","command":"true"},"request_key":"rank-1"}}');
INSERT INTO "running" VALUES(11,6,1,0,'{"id":[11,6,1,0],"grant":{"shares":[{"queue":"all.q","host":"node3","slots":1}],"limits":{"hard_time":7200.0,"grace":60.0},"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1}]},"boot":"1","started_at":1799999450.0,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"slot":2,"executing_since":1799999450.0}');
INSERT INTO "running" VALUES(18,2,1,0,'{"id":[18,2,1,0],"grant":{"shares":[{"queue":"all.q","host":"node2","slots":1}],"limits":{"grace":60.0},"rerunnable":true,"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1},{"resource":"mem_free","per_job":134217728}]},"boot":"1","started_at":1799999460.0,"process":{"pid":4242,"stdout":"/home/alice/out","stderr":"/home/alice/err"},"slot":2,"executing_since":1799999470.0,"proc":{"edits":{"arguments":["Arguments","\"1\""]}},"machine":{"licence":"1"}}');
INSERT INTO "running" VALUES(18,5,1,0,'{"id":[18,5,1,0],"grant":{"shares":[{"queue":"all.q","host":"node2","slots":1}],"limits":{"grace":60.0},"rerunnable":true,"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1},{"resource":"mem_free","per_job":134217728}]},"boot":"1","started_at":1799999460.0,"slot":3,"proc":{"edits":{"arguments":["Arguments","\"4\""]}},"machine":{"licence":"1"}}');
INSERT INTO "running" VALUES(20,1,1,0,'{"id":[20,1,1,0],"grant":{"shares":[{"queue":"pool","host":"pool","slots":1}],"limits":{"grace":60.0},"amounts":[{"resource":"slots","per_slot":1}],"routing":{"engine":"slurm"}},"boot":"route","started_at":1799999480.0,"standing":{"engine_id":"77","reason":"Priority"}}');
INSERT INTO "running" VALUES(21,1,1,0,'{"id":[21,1,1,0],"grant":{"shares":[{"queue":"pool","host":"pool","slots":1}],"limits":{"grace":60.0},"amounts":[{"resource":"slots","per_slot":1}],"routing":{"engine":"slurm"}},"boot":"route","started_at":1799999480.0,"process":{"pid":0,"stdout":"/home/alice/out","stderr":"/home/alice/err","allocation":{"engine_id":"78","started_at":1799999480.0,"hosts":[["worker9",1]]}},"slot":2,"executing_since":1799999480.0}');
INSERT INTO "running" VALUES(23,1,1,0,'{"id":[23,1,1,0],"grant":{"shares":[{"queue":"all.q","host":"node1","slots":1}],"limits":{"grace":60.0},"rerunnable":true,"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1},{"resource":"mem_free","per_job":134217728}]},"boot":"1","started_at":1799999490.0,"slot":3,"proc":{},"machine":{"licence":"1","Rack":"\"r1\"","Roomy":"Memory > 1024"}}');
CREATE TABLE settings (
        position INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, record TEXT NOT NULL,
        UNIQUE (kind, name)
    );
INSERT INTO "settings" VALUES(1,'resource','mem_free','{"kind":"resource","name":"mem_free","shortcut":"mf","type":"MEMORY","relation":"<=","consumed":"YES"}');
INSERT INTO "settings" VALUES(2,'resource','h_vmem','{"kind":"resource","name":"h_vmem","shortcut":"h_vmem","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(3,'resource','h_rss','{"kind":"resource","name":"h_rss","shortcut":"h_rss","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(4,'resource','h_data','{"kind":"resource","name":"h_data","shortcut":"h_data","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(5,'resource','virtual_free','{"kind":"resource","name":"virtual_free","shortcut":"vf","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(6,'resource','s_vmem','{"kind":"resource","name":"s_vmem","shortcut":"s_vmem","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(7,'resource','s_rss','{"kind":"resource","name":"s_rss","shortcut":"s_rss","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(8,'resource','s_data','{"kind":"resource","name":"s_data","shortcut":"s_data","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(9,'resource','m_mem_free','{"kind":"resource","name":"m_mem_free","shortcut":"m_mem_free","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(10,'resource','ram_free','{"kind":"resource","name":"ram_free","shortcut":"ram_free","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(11,'resource','mem','{"kind":"resource","name":"mem","shortcut":"mem","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(12,'resource','tmem','{"kind":"resource","name":"tmem","shortcut":"tmem","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(13,'resource','h_rt','{"kind":"resource","name":"h_rt","shortcut":"h_rt","type":"TIME","relation":"<=","default":"0:0:0"}');
INSERT INTO "settings" VALUES(14,'resource','s_rt','{"kind":"resource","name":"s_rt","shortcut":"s_rt","type":"TIME","relation":"<=","default":"0:0:0"}');
INSERT INTO "settings" VALUES(15,'resource','s_cpu','{"kind":"resource","name":"s_cpu","shortcut":"s_cpu","type":"TIME","relation":"<=","default":"0:0:0"}');
INSERT INTO "settings" VALUES(16,'resource','h_cpu','{"kind":"resource","name":"h_cpu","shortcut":"h_cpu","type":"TIME","relation":"<=","default":"0:0:0"}');
INSERT INTO "settings" VALUES(17,'resource','s_fsize','{"kind":"resource","name":"s_fsize","shortcut":"s_fsize","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(18,'resource','h_fsize','{"kind":"resource","name":"h_fsize","shortcut":"h_fsize","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(19,'resource','s_stack','{"kind":"resource","name":"s_stack","shortcut":"s_stack","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(20,'resource','h_stack','{"kind":"resource","name":"h_stack","shortcut":"h_stack","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(21,'resource','s_core','{"kind":"resource","name":"s_core","shortcut":"s_core","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(22,'resource','h_core','{"kind":"resource","name":"h_core","shortcut":"h_core","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(23,'resource','slots','{"kind":"resource","name":"slots","shortcut":"s","relation":"<=","consumed":"YES","default":"1"}');
INSERT INTO "settings" VALUES(24,'resource','exclusive','{"kind":"resource","name":"exclusive","shortcut":"excl","type":"BOOL","relation":"EXCL","consumed":"YES"}');
INSERT INTO "settings" VALUES(25,'resource','arch','{"kind":"resource","name":"arch","shortcut":"a","type":"STRING","relation":"==","default":"NONE"}');
INSERT INTO "settings" VALUES(26,'resource','hostname','{"kind":"resource","name":"hostname","shortcut":"h","type":"HOST","relation":"==","default":"NONE"}');
INSERT INTO "settings" VALUES(27,'resource','qname','{"kind":"resource","name":"qname","shortcut":"q","type":"STRING","relation":"==","default":"NONE"}');
INSERT INTO "settings" VALUES(28,'resource','num_proc','{"kind":"resource","name":"num_proc","shortcut":"p","relation":"=="}');
INSERT INTO "settings" VALUES(29,'resource','mem_total','{"kind":"resource","name":"mem_total","shortcut":"mt","type":"MEMORY","relation":"<="}');
INSERT INTO "settings" VALUES(30,'resource','gpu','{"kind":"resource","name":"gpu","shortcut":"gpu","type":"RSMAP","relation":"<=","consumed":"HOST"}');
INSERT INTO "settings" VALUES(31,'resource','tscratch','{"kind":"resource","name":"tscratch","shortcut":"tscratch","type":"MEMORY","relation":"<=","consumed":"HOST"}');
INSERT INTO "settings" VALUES(32,'scheduler','global','{"kind":"scheduler","name":"global","params":{"DURATION_OFFSET":"0"}}');
INSERT INTO "settings" VALUES(33,'cluster','global','{"kind":"cluster","name":"global","max_u_jobs":500}');
INSERT INTO "settings" VALUES(34,'host','global','{"kind":"host","name":"global","complex_values":{"licence":"1"}}');
INSERT INTO "settings" VALUES(35,'host_group','@allhosts','{"kind":"host_group","name":"@allhosts","hostlist":["node1","node2","node3"]}');
INSERT INTO "settings" VALUES(36,'parallel_environment','smp','{"kind":"parallel_environment","name":"smp","slots":999999}');
INSERT INTO "settings" VALUES(37,'parallel_environment','mpi','{"kind":"parallel_environment","name":"mpi","slots":999999,"allocation_rule":"$fill_up","override_allocation_rule":"allowed","control_slaves":true,"job_is_first_task":false}');
INSERT INTO "settings" VALUES(38,'queue','all.q','{"kind":"queue","name":"all.q","hostlist":["@allhosts"],"values":{"pe_list":["smp","mpi","spread"],"ckpt_list":["saver"]}}');
INSERT INTO "settings" VALUES(39,'host','node1','{"kind":"host","name":"node1"}');
INSERT INTO "settings" VALUES(40,'invitation','ca12f31b8cbf5f29e268ea64c20a37f3d50b539d891db0c3ebc7c0f66b1fb98a','{"kind":"invitation","name":"ca12f31b8cbf5f29e268ea64c20a37f3d50b539d891db0c3ebc7c0f66b1fb98a","expires_at":1800003000.0,"used_by":"node1"}');
INSERT INTO "settings" VALUES(41,'member','node1','{"kind":"member","name":"node1","key":"ca12f31b8cbf5f29e268ea64c20a37f3d50b539d891db0c3ebc7c0f66b1fb98a","addresses":["192.0.2.1:7444"],"joined_at":1799999400.0}');
INSERT INTO "settings" VALUES(42,'submit_host','node1','{"kind":"submit_host","name":"node1"}');
INSERT INTO "settings" VALUES(43,'admin_host','node1','{"kind":"admin_host","name":"node1"}');
INSERT INTO "settings" VALUES(44,'host','node2','{"kind":"host","name":"node2"}');
INSERT INTO "settings" VALUES(45,'invitation','15b18a7243257695704f66a3b1ddc9311194fc7d2e1896f440cc517c777ab7ec','{"kind":"invitation","name":"15b18a7243257695704f66a3b1ddc9311194fc7d2e1896f440cc517c777ab7ec","expires_at":1800003000.0,"used_by":"node2"}');
INSERT INTO "settings" VALUES(46,'member','node2','{"kind":"member","name":"node2","key":"15b18a7243257695704f66a3b1ddc9311194fc7d2e1896f440cc517c777ab7ec","joined_at":1799999400.0}');
INSERT INTO "settings" VALUES(47,'submit_host','node2','{"kind":"submit_host","name":"node2"}');
INSERT INTO "settings" VALUES(48,'host','node3','{"kind":"host","name":"node3"}');
INSERT INTO "settings" VALUES(49,'invitation','3b5bb1c6e7b76daba8afd89516e24140a67fc6be2ba071cc3b97d1b2e08c238d','{"kind":"invitation","name":"3b5bb1c6e7b76daba8afd89516e24140a67fc6be2ba071cc3b97d1b2e08c238d","expires_at":1800003000.0,"used_by":"node3"}');
INSERT INTO "settings" VALUES(50,'member','node3','{"kind":"member","name":"node3","key":"3b5bb1c6e7b76daba8afd89516e24140a67fc6be2ba071cc3b97d1b2e08c238d","joined_at":1799999400.0}');
INSERT INTO "settings" VALUES(51,'submit_host','node3','{"kind":"submit_host","name":"node3"}');
INSERT INTO "settings" VALUES(52,'manager','alice','{"kind":"manager","name":"alice"}');
INSERT INTO "settings" VALUES(53,'operator','bob','{"kind":"operator","name":"bob"}');
INSERT INTO "settings" VALUES(54,'machine_ad','node1','{"kind":"machine_ad","name":"node1","attributes":{"Rack":"\"r1\"","Roomy":"Memory > 1024"}}');
INSERT INTO "settings" VALUES(55,'route','pool','{"kind":"route","name":"pool","engine":"slurm","partition":"batch","directives":["--qos=normal"]}');
INSERT INTO "settings" VALUES(56,'issuer','lab','{"kind":"issuer","name":"lab","url":"https://issuer.example.org","audiences":["https://gateway.example.org"],"map":[{"subject":"subject-0","ban":true},{"group":"/lab","user":"bob"}]}');
INSERT INTO "settings" VALUES(57,'site_policy','global','{"kind":"site_policy","name":"global","queue":"all.q","max_run_time":"48:00:00","usage_records":"/srv/usage","environment":{"SITE":"lab"}}');
INSERT INTO "settings" VALUES(58,'resource','licence','{"kind":"resource","name":"licence","shortcut":"licence","consumed":"JOB"}');
INSERT INTO "settings" VALUES(59,'host_group','@first','{"kind":"host_group","name":"@first","hostlist":["node1"]}');
INSERT INTO "settings" VALUES(60,'access_list','staff','{"kind":"access_list","name":"staff","entries":["@staff","alice"]}');
INSERT INTO "settings" VALUES(61,'project','survey','{"kind":"project","name":"survey","fshare":20,"user_lists":["staff"]}');
INSERT INTO "settings" VALUES(62,'user','alice','{"kind":"user","name":"alice","fshare":10}');
INSERT INTO "settings" VALUES(63,'quota_set','per_user','{"kind":"quota_set","name":"per_user","rules":[{"filters":{"users":{"patterns":["*"],"each":true}},"limits":{"slots":"100"}}]}');
INSERT INTO "settings" VALUES(64,'parallel_environment','spread','{"kind":"parallel_environment","name":"spread","slots":8,"allocation_rule":"1","control_slaves":true}');
INSERT INTO "settings" VALUES(65,'checkpoint_environment','saver','{"kind":"checkpoint_environment","name":"saver","interface":"cpr","ckpt_command":"save $job_pid","restart_command":"resume","when":"xm"}');
INSERT INTO "settings" VALUES(66,'queue','spare.q','{"kind":"queue","name":"spare.q","inert":{"load_thresholds":"np_load_avg=1.75"},"hostlist":["node1","node2","node3"],"values":{"seq_no":9,"h_rt":"24:00:00"},"overrides":{"@first":{"fields":["slots"],"values":{"slots":2}}}}');
INSERT INTO "settings" VALUES(67,'disabled','spare.q@node1','{"kind":"disabled","name":"spare.q@node1"}');
INSERT INTO "settings" VALUES(68,'suspended','spare.q@node2','{"kind":"suspended","name":"spare.q@node2"}');
INSERT INTO "settings" VALUES(69,'faulty','spare.q@node3','{"kind":"faulty","name":"spare.q@node3","reason":"prolog"}');
INSERT INTO "settings" VALUES(70,'advance_reservation','1','{"kind":"advance_reservation","name":"1","label":"booked","owner":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"submitted_at":1799999400.0,"start":1802591400.0,"end":1802595000.0,"request":{"pe":"smp","slots":[[2,2]]},"request_key":"-N booked -d 3600 -pe smp 2 -a 202702140750.001799999400.0","shares":[{"queue":"all.q","host":"node1","slots":2}],"amounts":[{"resource":"slots","per_slot":1},{"resource":"exclusive","per_slot":1}],"pe":"smp"}');
INSERT INTO "settings" VALUES(71,'last_reservation','global','{"kind":"last_reservation","name":"global","number":1}');
CREATE TABLE tokens (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, record TEXT NOT NULL);
INSERT INTO "tokens" VALUES(1,'token-1','{"id":"token-1","digest":"0000000000000000000000000000000000000000000000000000000000000000","holder":{"uid":1000,"user":"alice","gid":1000,"group":"users"},"scopes":["read","submit","control"],"created_at":1799999490.0,"expires_at":1800085890.0,"label":"laptop"}');
CREATE TABLE usage (account TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "usage" VALUES('project survey','{"amount":9.999942696384544,"at":1799999410.0}');
INSERT INTO "usage" VALUES('user alice','{"amount":409.98859677053883,"at":1799999480.0}');
INSERT INTO "usage" VALUES('user bob','{"amount":19.99908317586459,"at":1799999490.0}');
CREATE TABLE usage_mark (written INTEGER NOT NULL, staged INTEGER NOT NULL, directory TEXT NOT NULL);
INSERT INTO "usage_mark" VALUES(0,0,'');
CREATE INDEX jobs_by_name ON jobs (name);
CREATE INDEX unfinished_jobs ON progress (job) WHERE NOT finished;
CREATE INDEX history_by_job ON history (job, position);
CREATE INDEX queued_procs ON procs (job) WHERE NOT in_history;
CREATE INDEX receipts_by_age ON receipts (at);
CREATE INDEX unexpired_courses ON courses (job) WHERE NOT expired;
CREATE INDEX grid_events_by_job ON grid_events (job);
CREATE INDEX interventions_by_job ON interventions (job);
COMMIT;
