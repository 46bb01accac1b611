store-check-prefix = 请检查 storage.s3.bucket 和 storage.s3.prefix
store-bucket = 存储桶
store-empty-bucket = 其中没有此数据库的文件
store-foreign-bucket = 它属于另一个数据库
store-see-options = 名称见 docs/cluster.md
store-unknown-option = 没有选项 { QUOTE($name) }
store-check-bucket = 请检查 storage.s3，并确认存储桶存在
store-restore = 请从备份恢复，或通过 API 删除该文件
store-missing = 缺少 { $path }
store-data-folder = 数据目录
store-use-new-database = 请复制到尚未被任何副本使用的新数据库
store-table-in-use = 它的表 { $table } 中已有记录
store-database = 数据库
store-bucket-unavailable = 存储桶不可用：{ $error }
store-database-unavailable = 数据库不可用：{ $error }
store-files-failed = 文件存储出错：{ $error }
store-malformed = 存储的记录格式有误：{ $error }
store-migration-failed = 无法升级数据库：{ $error }
store-database-failed = 数据库出错：{ $error }
store-made-elsewhere = 另一个副本刚刚创建了此对话的会话
store-session-limit = { $whose }已达到 { $most } 个会话的上限。请删除一个
store-nul = 文本不能含有 NUL 字符。请将其删除
store-lease-lost = 此副本已失去租约
store-unusable = 无法使用{ $what }：{ $cause }。{ $fix }
store-content-gone = 文件的内容已不存在
store-bad-cursor = cursor 不是此服务器给出的。请原样传入 next_cursor
store-erased = 在此过程中，该用户已被清除
store-undecryptable = 无法解密记录 { $record }，它已被改动或损坏。请从备份恢复
store-wrong-key = { $key } 不是加密此实例机密所用的密钥。请给出首次启动时使用的密钥。如已丢失，请参阅 docs/operations.md
store-key-unreadable = 无法使用密钥文件 { $path }：{ $source }。请允许当前用户读写它，或设置 storage.encryption_key
store-key-missing = 此实例的机密已加密，但缺少密钥文件 { $path }。请恢复该文件，或把 storage.encryption_key 设为该密钥。如已丢失，请参阅 docs/operations.md
store-folder = 无法使用数据目录 { $path }：{ $source }。请把 data_dir 设为可写的目录
store-newer-folder = 数据目录 { $path } 由更新版本的 Fumehood 写入，未作任何改动。请升级 Fumehood，或改用其他 data_dir
store-over-quota =
    { $whose ->
        [user] 用户
       *[tenant] 租户
    }的 { $mib } MiB 存储配额已用完。请删除文件，或等待其过期
store-full = 数据目录所在的磁盘已满。请释放空间后重试
store-check-disk = 请检查磁盘，并重启 Fumehood
store-not-synced = { $path } 未能写入磁盘：{ $cause }
store-upgrade = 请升级 Fumehood
store-newer-database = 它由更新版本的 Fumehood 写入，未作任何改动
store-use-utf8 = 请以 ENCODING 'UTF8' 创建
store-encoding = 它的编码是 { $encoding }
store-no-answer = 它没有应答
store-check-url = 请检查 storage.database_url
