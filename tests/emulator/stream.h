// Streams that are as lazy as CUDA allows: work is done only when the host waits for it or asks.
// So memory that is freed too early, or a wait on the wrong stream, fails a test every time.

#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

class Stream {
  public:
    // The first error of its work, or 0.
    std::atomic<int> status{0};
    bool is_captured = false;

    void push(std::function<void()> work, bool is_kernel = false) {
        const std::lock_guard<std::mutex> guard(queue_lock);
        queue.push_back({std::move(work), is_kernel});
        ++pushed;
    }

    // How much has been queued so far. An event is such a point.
    size_t end() const { return pushed; }

    // Another thread may be doing the stream's work, and may itself wait for the stream of this one.
    void run_to(size_t point) {
        while (done < point) {
            if (const std::unique_lock<std::mutex> turn{worker_lock, std::try_to_lock}) {
                while (done < point) run_next();
            } else {
                std::this_thread::yield();
            }
        }
    }

    // A host that polls must get somewhere, so each look runs one kernel.
    bool is_idle_after_a_kernel() {
        const std::lock_guard<std::mutex> turn(worker_lock);
        while (done < pushed && !run_next()) {}
        return done == pushed;
    }

  private:
    struct Work {
        std::function<void()> run;
        bool is_kernel;
    };

    std::mutex queue_lock, worker_lock;
    std::deque<Work> queue;
    std::atomic<size_t> pushed{0}, done{0};

    // Whether it was a kernel.
    bool run_next() {
        std::unique_lock<std::mutex> guard(queue_lock);
        const Work work = std::move(queue.front());
        queue.pop_front();
        guard.unlock();
        work.run();
        ++done;
        return work.is_kernel;
    }
};
